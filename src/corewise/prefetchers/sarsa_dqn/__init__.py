"""Section 3 of Liang, Yuan and Chen (2019). Start with `agent`."""

from corewise.prefetchers.sarsa_dqn.agent import SarsaDqn

__all__ = ["SarsaDqn"]
