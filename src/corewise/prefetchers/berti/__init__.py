"""Berti, and BertiGO, which builds on it."""

from corewise.prefetchers.berti.go import BertiGo
from corewise.prefetchers.berti.original import Berti

__all__ = ["Berti", "BertiGo"]
