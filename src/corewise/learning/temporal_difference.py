"""The Sarsa and Q-learning updates (Sutton and Barto, sections 6.4 and 6.5)."""

from typing import Literal

from corewise.jit import component

Rule = Literal["sarsa", "q-learning"]


@component
class TemporalDifference:
    on_policy: bool
    gamma: float

    def __init__(self, rule: Rule, gamma: float) -> None:
        self.on_policy = rule == "sarsa"
        self.gamma = gamma

    def target(self, reward: float, next_taken: float, next_best: float) -> float:
        """Sarsa follows the value of the action taken next; Q-learning that of the best one."""
        return reward + self.gamma * (next_taken if self.on_policy else next_best)


def moved_towards(value: float, target: float, alpha: float) -> float:
    return value + alpha * (target - value)
