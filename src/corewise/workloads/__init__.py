"""The workload suite: real programs and kernels, and how to record each. See docs/suite.md."""
