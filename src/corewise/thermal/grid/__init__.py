"""The grid model: uniform cells over the die, in each of the four layers."""
