"""Pieces that several schedulers share."""
