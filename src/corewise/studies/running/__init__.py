"""Running jobs on threads, in child processes or on a cluster, and keeping their results."""
