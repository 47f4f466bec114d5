"""Pieces of hardware that several prefetchers are built from."""
