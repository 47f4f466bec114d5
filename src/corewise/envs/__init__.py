"""Gymnasium environments on the real simulators. docs/environments.md is their manual."""

import gymnasium

from corewise.envs.placement import PlacementEnv
from corewise.envs.prefetching import PrefetchEnv

__all__ = ["PlacementEnv", "PrefetchEnv"]

gymnasium.register("corewise/Prefetch-v0", "corewise.envs:PrefetchEnv")
gymnasium.register("corewise/Placement-v0", "corewise.envs:PlacementEnv")
