"""Plans of prefetchers on traces: the file that describes one, its jobs and their runner."""
