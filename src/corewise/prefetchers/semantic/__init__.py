"""The semantic prefetcher. docs/semantic.md describes it; start reading at `prefetcher.py`."""

from corewise.prefetchers.semantic.prefetcher import Semantic

__all__ = ["Semantic"]
