"""Runs of prefetchers as tables, figures and a page."""
