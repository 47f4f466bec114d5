"""Reinforcement learning that knows nothing of processors. All of it compiles."""
