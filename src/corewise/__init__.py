"""Prefetchers that learn by reinforcement, and a fast simulator to measure them on."""

__version__ = "0.1.0.dev0"
