"""What to run, and running it.

A front door names its `policies` and makes a plan, of prefetchers or of schedulers. The plan's runner
turns it into jobs, which `running` does on threads, in processes or on a cluster, and stores.
"""
