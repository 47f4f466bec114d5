"""What stands between a prefetcher and the machine."""
