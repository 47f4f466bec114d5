"""Pythia, with the duel that BertiGO adds to it."""

from corewise.prefetchers.pythia.agent import Pythia

__all__ = ["Pythia"]
