"""Epsilon-greedy exploration."""

import math
from typing import Literal

from corewise.jit import component
from corewise.learning.hashing import Random

Schedule = Literal["constant", "linear", "exponential"]


@component
class EpsilonGreedy:
    """Epsilon falls from `start` to `end` over `decisions`: all the way if linear, by 1/e if exponential."""

    random: Random
    start: float
    end: float
    linear: bool
    decisions: int
    decided: int

    def __init__(
        self,
        random: Random,
        start: float,
        end: float = 0,
        schedule: Schedule = "constant",
        decisions: int = 1,
    ) -> None:
        self.random = random
        self.start = start
        self.end = start if schedule == "constant" else end
        self.linear = schedule != "exponential"
        self.decisions = decisions

    def epsilon(self) -> float:
        elapsed = self.decided / self.decisions
        remaining = max(1 - elapsed, 0.0) if self.linear else math.exp(-elapsed)
        return self.end + (self.start - self.end) * remaining

    def explores(self, scale: float = 1.0) -> bool:
        """Whether this decision is a random one. `scale` lets a learner explore less as it does better."""
        epsilon = self.epsilon() * scale
        self.decided += 1
        return epsilon > 0 and self.random.uniform() < epsilon

    def choose(self, best_action: int, actions: int) -> int:
        return self.random.below(actions) if self.explores() else best_action
