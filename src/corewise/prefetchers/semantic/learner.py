"""The one Sarsa learner behind every way of computing an address. Its values are in cycles."""

from corewise.jit import Floats, Ints, component, inline
from corewise.learning.exploration import EpsilonGreedy
from corewise.learning.hashing import Random
from corewise.learning.temporal_difference import TemporalDifference, moved_towards

OPEN_DECISIONS, DECISION_BITS, CELL_BITS = 1024, 16, 13
NOTHING = 0  # The first action of every state. It is worth 0, and opens no decision.
NO_DECISION = 0
FAVOURITE_CYCLES, UNTRIED_CYCLES, EFFORT_CYCLES = 16, 8, 0.25
# An action that is held for many decisions is chosen seldom, so it is explored more readily.
HELD_BOLDNESS = 8.0
# So is any that has been given up, since nothing else would show that the program has changed.
REVIVAL = 2.0
# The first step of a chain is rewarded for all of it, which varies more.
ROOT_CALM = 4


@component
class Learner:
    """A state is the first of its actions' cells. A decision gathers rewards until 1,024 more are made.

    A step of a chain leads to several others, so the value that follows it is the sum of theirs. The root,
    which sets how far ahead they all are, gets their rewards in place of their values, as in Sarsa(1).
    """

    learned = ("values",)

    frozen: bool
    alpha: float
    rule: TemporalDifference
    exploration: EpsilonGreedy
    values: Floats
    first_root_cell: int
    latest: int
    cells: Ints
    roots: Ints
    trials: Ints
    targets: Floats

    def __init__(self, alpha: float, gamma: float, epsilon: float, random: Random) -> None:
        self.alpha, self.rule = alpha, TemporalDifference("sarsa", gamma)
        self.exploration, self.values = EpsilonGreedy(random, epsilon), Floats(1)
        self.cells, self.targets = Ints(OPEN_DECISIONS, CELL_BITS, signed=False), Floats(OPEN_DECISIONS)
        self.roots = Ints(OPEN_DECISIONS, DECISION_BITS, signed=False)
        self.trials = Ints(OPEN_DECISIONS, 1, signed=False)

    def reserve(self, cells: int) -> int:
        """Adds cells to the table, and returns the first. Those of roots come last."""
        first = len(self.values)
        self.values = Floats(first + cells)
        return first

    def reset(self, state: int, actions: int, favourite: int) -> None:
        for action in range(1, actions):
            self.values[state + action] = FAVOURITE_CYCLES if action == favourite else UNTRIED_CYCLES

    @inline
    def choose(self, state: int, actions: int, boldness: float) -> int:
        """Actions are in order of strength, so it explores those beside the best."""
        best = NOTHING
        for action in range(1, actions):
            if self.values[state + action] > self.values[state + best]:
                best = action
        if self.frozen or not self.exploration.explores(boldness if best != NOTHING else REVIVAL):
            return best
        draw = self.exploration.random.below(2 * (actions - 1))
        return 1 + draw // 2 if best == NOTHING else max(1, min(best + draw % 2 * 2 - 1, actions - 1))

    def take(self, cell: int, after: int) -> int:
        """Opens a decision that follows from the decision `after`, and learns from the oldest."""
        root, is_trial = after, self.is_trial(after) or (self.values[cell] <= 0 and not self.frozen)
        if self.is_open(after) and self.roots[after % OPEN_DECISIONS] != NO_DECISION:
            root = self.roots[after % OPEN_DECISIONS]
            self.targets[after % OPEN_DECISIONS] += self.rule.target(0, self.values[cell], 0)
        self.latest = (self.latest + 1) % (1 << DECISION_BITS)
        slot = self.latest % OPEN_DECISIONS
        closed = self.cells[slot]
        if not self.frozen:
            alpha = self.alpha if closed < self.first_root_cell else self.alpha / ROOT_CALM
            self.values[closed] = moved_towards(self.values[closed], self.targets[slot], alpha)
        self.cells[slot], self.roots[slot], self.targets[slot] = cell, root, 0
        self.trials[slot] = is_trial
        self.reward(self.latest, cell, -EFFORT_CYCLES)
        return self.latest

    @inline
    def reward(self, decision: int, cell: int, cycles: float) -> None:
        if self.is_open(decision):
            self.targets[decision % OPEN_DECISIONS] += cycles
            root = self.roots[decision % OPEN_DECISIONS]
            if self.is_open(root):
                self.targets[root % OPEN_DECISIONS] += cycles
        elif cell < self.first_root_cell and not self.frozen:
            self.values[cell] += self.alpha * cycles  # The update is linear, so it can be made in parts.

    @inline
    def is_trial(self, decision: int) -> bool:
        """Whether it explores an action that seems worse than nothing, or follows from one that does."""
        return self.is_open(decision) and self.trials[decision % OPEN_DECISIONS] != 0

    @inline
    def cell_of(self, decision: int) -> int:
        """Cell 0 belongs to no state."""
        return self.cells[decision % OPEN_DECISIONS] if self.is_open(decision) else 0

    @inline
    def is_open(self, decision: int) -> bool:
        return decision != NO_DECISION and self.age(decision) < OPEN_DECISIONS

    @inline
    def age(self, decision: int) -> int:
        return (self.latest - decision) % (1 << DECISION_BITS)
