"""Where a run loses its time, load by load."""
