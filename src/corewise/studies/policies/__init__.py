"""From a prefetcher or a scheduler as it is typed to one that can run."""
