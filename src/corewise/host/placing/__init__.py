"""From what a scheduler decides to the affinity of real processes."""
