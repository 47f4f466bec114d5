"""What a machine has and what it is doing: its CPUs, their load and their temperatures."""
