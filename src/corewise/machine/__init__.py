"""The simulated processor: one pass over the instructions, computing when each thing happens."""
