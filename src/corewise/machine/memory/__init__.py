"""Caches, translation and DRAM."""
