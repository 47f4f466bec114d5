"""Q-learning of where to pin a task, which is rewarded when that task ends."""

import math

from corewise.jit import Floats, Int32s, component
from corewise.learning.action_values import ActionValues
from corewise.learning.exploration import EpsilonGreedy
from corewise.learning.hashing import Random
from corewise.learning.temporal_difference import TemporalDifference
from corewise.schedulers.parts.limits import Among
from corewise.schedulers.parts.loads import any_candidate, highest_load
from corewise.thermal.view import MOST_TASKS, NONE, View

# The learning rate and epsilon fall to these shares of where they start.
LAST_ALPHA, LAST_EPSILON = 0.02, 0.1


@component
class Agent:
    """Fill `state` before `choose` and before `learn`. An action is a CPU, plus `cpus` times a variant."""

    learned = ("values", "updates", "exploration.decided")

    frozen: bool
    values: ActionValues
    rule: TemporalDifference
    exploration: EpsilonGreedy
    least_loaded: bool
    alpha: float
    settling: int
    updates: int
    state: Floats
    estimates: Floats
    # For each task, when it was placed.
    placed_in: Floats
    action: Int32s

    def __init__(
        self,
        values: ActionValues,
        state_size: int,
        actions: int,
        among: Among,
        alpha: float,
        gamma: float,
        epsilon: float,
        settling: int,
        seed: int,
    ) -> None:
        """After `settling` tasks the learning rate has halved, and epsilon has gone most of its way."""
        self.values, self.rule = values, TemporalDifference("q-learning", gamma)
        self.exploration = EpsilonGreedy(
            Random(seed), epsilon, LAST_EPSILON * epsilon, "exponential", settling
        )
        self.least_loaded, self.alpha, self.settling = among == "least-loaded", alpha, settling
        self.state, self.estimates = Floats(state_size), Floats(actions)
        self.placed_in, self.action = Floats(MOST_TASKS * state_size), Int32s(MOST_TASKS)

    def choose(self, view: View, task: int) -> int:
        random, size = self.exploration.random, len(self.state)
        if not self.frozen and self.exploration.explores():
            variant = random.below(len(self.estimates) // view.cpus)
            self.action[task] = any_candidate(view, self.least_loaded, random) + view.cpus * variant
        else:
            self.action[task] = self._best(view)
        for index in range(size):
            self.placed_in[task * size + index] = self.state[index]
        return self.action[task]

    def learn(self, view: View, task: int, reward: float) -> None:
        if self.frozen:
            return
        best, size = self.estimates[self._best(view)], len(self.state)
        for index in range(size):
            self.state[index] = self.placed_in[task * size + index]
        alpha = self.alpha * max(1 / (1 + self.updates / self.settling), LAST_ALPHA)
        self.values.update(self.state, self.action[task], self.rule.target(reward, best, best), alpha)
        self.updates += 1

    def _best(self, view: View) -> int:
        self.values.evaluate(self.state, self.estimates)
        highest, best, best_value = highest_load(view, self.least_loaded), NONE, -math.inf
        for action in range(len(self.estimates)):
            if view.load(action % view.cpus) <= highest and (
                best == NONE or self.estimates[action] > best_value
            ):
                best, best_value = action, self.estimates[action]
        return best
