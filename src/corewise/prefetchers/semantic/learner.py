"""The one Sarsa learner behind every way of computing an address. Values are in cycles."""

from collections.abc import Sequence

import numpy as np

from corewise.jit import Floats, Ints, component, inline
from corewise.learning.exploration import EpsilonGreedy
from corewise.learning.hashing import Random
from corewise.learning.temporal_difference import TemporalDifference, moved_towards

OPEN_DECISIONS, DECISION_BITS, CELL_BITS = 1024, 16, 13
NOTHING = 0  # The first action of every state.
NO_DECISION = 0


@component
class Learner:
    """A state is the first of its actions' cells. A decision gathers rewards until 1,024 more are made.

    A step of a chain leads to several others, so the value that follows it is the sum of theirs. The first
    step, which sets how far ahead all are, is given their rewards instead, as in Sarsa(1).
    """

    alpha: float
    slow_alpha: float
    first_slow_cell: int
    effort_cycles: float
    rule: TemporalDifference
    exploration: EpsilonGreedy
    values: Floats
    latest: int
    cells: Ints
    firsts: Ints
    targets: Floats

    def __init__(self, alpha: float, gamma: float, epsilon: float, effort_cycles: float, random: Random) -> None:
        self.alpha, self.effort_cycles, self.rule = alpha, effort_cycles, TemporalDifference("sarsa", gamma)
        self.exploration, self.values = EpsilonGreedy(random, epsilon), Floats(1)
        self.cells, self.targets = Ints(OPEN_DECISIONS, CELL_BITS, signed=False), Floats(OPEN_DECISIONS)
        self.firsts = Ints(OPEN_DECISIONS, DECISION_BITS, signed=False)

    def reserve(self, cells: int) -> int:
        """More cells for the table. Returns the first."""
        first = len(self.values)
        self.values = Floats(first + cells)
        return first

    def reset(self, state: int, actions: int, favourite: int) -> None:
        for action in range(actions):
            self.values[state + action] = 16 if action == favourite else 0 if action == NOTHING else 8

    @inline
    def choose(self, state: int, actions: int, boldness: float) -> int:
        """Actions are in order of strength, so it explores those beside the best."""
        best = NOTHING
        for action in range(1, actions):
            if self.values[state + action] > self.values[state + best]:
                best = action
        if not self.exploration.explores(boldness if best != NOTHING else 1.0):
            return best
        draw = self.exploration.random.below(2 * (actions - 1))
        return 1 + draw // 2 if best == NOTHING else max(1, min(best + draw % 2 * 2 - 1, actions - 1))

    def take(self, cell: int, after: int) -> int:
        """Opens a decision, which follows from the decision `after`. Doing nothing is worth 0 and needs none."""
        first = after
        if self.is_open(after) and self.firsts[after % OPEN_DECISIONS] != NO_DECISION:
            first = self.firsts[after % OPEN_DECISIONS]
            self.targets[after % OPEN_DECISIONS] += self.rule.target(0, self.values[cell], 0)
        self.latest = (self.latest + 1) % (1 << DECISION_BITS)
        slot = self.latest % OPEN_DECISIONS
        closed = self.cells[slot]
        alpha = self.alpha if closed < self.first_slow_cell else self.slow_alpha
        self.values[closed] = moved_towards(self.values[closed], self.targets[slot], alpha)
        self.cells[slot], self.targets[slot] = cell, 0
        self.firsts[slot] = first
        self.reward(self.latest, -self.effort_cycles)
        return self.latest

    @inline
    def is_open(self, decision: int) -> bool:
        return decision != NO_DECISION and self.age(decision) < OPEN_DECISIONS

    @inline
    def age(self, decision: int) -> int:
        return (self.latest - decision) % (1 << DECISION_BITS)

    @inline
    def cell_of(self, decision: int) -> int:
        return self.cells[decision % OPEN_DECISIONS] if self.is_open(decision) else 0

    @inline
    def pay(self, decision: int, cell: int, cycles: float) -> None:
        """The update is linear, so a reward that comes after it can still be added."""
        if self.is_open(decision):
            self.reward(decision, cycles)
        elif cell < self.first_slow_cell:
            self.values[cell] += self.alpha * cycles

    @inline
    def reward(self, decision: int, cycles: float) -> None:
        if self.is_open(decision):
            self.targets[decision % OPEN_DECISIONS] += cycles
            first = self.firsts[decision % OPEN_DECISIONS]
            if self.is_open(first):
                self.targets[first % OPEN_DECISIONS] += cycles
