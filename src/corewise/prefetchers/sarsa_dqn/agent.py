from typing import Annotated, ClassVar, Literal

from annotated_types import Interval

from corewise.jit import Floats, component
from corewise.learning.exploration import EpsilonGreedy
from corewise.learning.hashing import Random
from corewise.learning.temporal_difference import Rule, TemporalDifference
from corewise.machine.prefetcher import Access, Placement, Prefetcher, Presets
from corewise.prefetchers.parts.bell import Bell
from corewise.prefetchers.parts.history import History
from corewise.prefetchers.parts.limits import Degree, Discount, Distance, Fraction, Reward, Size
from corewise.prefetchers.parts.recent import RecentLines
from corewise.prefetchers.sarsa_dqn.coarse import CoarseValues
from corewise.prefetchers.sarsa_dqn.decisions import (
    DELTA_REACH,
    FIRST_LINK,
    LINKS,
    NO_ACTION,
    NOTHING,
    NOTHING_RANGE,
    RANGE_SIZE,
    Decisions,
)
from corewise.prefetchers.sarsa_dqn.far_links import FarLinks
from corewise.prefetchers.sarsa_dqn.fine import FineValues, NetworkValues, TableValues
from corewise.prefetchers.sarsa_dqn.rewards import Rewards


@component
class SarsaDqn(Prefetcher):
    """Section 3 of Liang, Yuan and Chen (2019): offset Q-tables choose ranges, a network chooses within them.

    A decision waits in a queue until the bell's window has passed, and then trains both.
    docs/sarsa-dqn.md lists the departures from the paper; `preset=literal` turns them off.
    """

    placement = Placement(trigger="misses")
    presets: ClassVar[Presets] = {
        "literal": {
            **{"trigger": "all", "floor": 0, "early": -0.125},
            **{"ranges": 1, "degree": 1, "subsets": False, "filter_entries": 0, "hindsight": False},
            **{"epsilon": 0.1, "pull": 0, "train_every": 1},
        },
        "tuned": {"nearest": 0, "peak": 8, "farthest": 48},
        "peled": {"nearest": 0, "peak": 8, "farthest": 48, "degree": 1},
        "tables-only": {"fine": "tables"},
        "network-only": {"tile_rows": 0, "link_entries": 0},
    }
    learned = ("far_links", "coarse.tiles", "fine")

    frozen: bool
    ranges: int
    degree: int
    alpha: float
    margin: float
    hindsight: bool
    train_every: int
    history: History
    decisions: Decisions
    far_links: FarLinks
    coarse: CoarseValues
    fine: FineValues
    values: Floats
    errors: Floats
    rewards: Rewards
    difference: TemporalDifference
    exploration: EpsilonGreedy
    recent: RecentLines
    events: int

    def __init__(
        self,
        without: str = "",
        target: Rule = "sarsa",
        gamma: Discount = 0.2,
        alpha: Fraction = 0.1,
        rate: Fraction = 0.05,
        pull: Fraction = 0.03,
        train_every: Degree = 4,
        hindsight: bool = True,
        epsilon: Fraction = 0.0,
        ranges: Annotated[int, Interval(ge=1, le=NOTHING_RANGE)] = 4,
        degree: Degree = 4,
        margin: Reward = 0.0,
        nearest: Distance = 10,
        peak: Distance = 30,
        farthest: Distance = 90,
        floor: Fraction = 0.3,
        early: Reward = 0.3,
        penalty: Fraction = 0.25,
        tile_rows: Size = 128,
        subsets: bool = True,
        link_entries: Size = 1024,
        fine: Literal["network", "tables"] = "network",
        filter_entries: Size = 1024,
        seed: int = 0,
    ) -> None:
        self.ranges, self.degree, self.alpha, self.margin = ranges, degree, alpha, margin
        self.hindsight, self.train_every = hindsight, train_every
        self.history, self.decisions = History(DELTA_REACH, without), Decisions(farthest + 1, degree + 1)
        self.uses = self.history.parts
        self.far_links, self.coarse = FarLinks(link_entries), CoarseValues(tile_rows, subsets, farthest + 1)
        chooser = (
            NetworkValues(rate, pull, penalty, seed) if fine == "network" else TableValues(rate, penalty)
        )
        self.fine, self.values, self.errors = chooser, chooser.values, chooser.errors
        random = Random(seed)
        self.rewards = Rewards(Bell(nearest, peak, farthest, floor, early), penalty, random)
        self.difference, self.exploration = TemporalDifference(target, gamma), EpsilonGreedy(random, epsilon)
        self.recent = RecentLines(filter_entries)

    def on_access(self, access: Access) -> None:
        decisions = self.decisions
        slot = self.events % len(decisions.lines)
        if self.events >= len(decisions.lines) and not self.frozen:
            self._learn(slot)
        self.events += 1
        self.history.observe(access)
        decisions.begin(slot, self.history)
        self.far_links.offer(decisions, slot)
        self.recent.add(access.line, self.events)
        if self._open_ranges(slot):
            self._choose(access, slot)
        if not self.frozen and self.exploration.explores():
            self._explore(access, slot)

    def _open_ranges(self, slot: int) -> bool:
        """The paper's first step: the best ranges whose coarse value beats doing nothing."""
        decisions, values, opened = self.decisions, self.coarse.tiles.values, 0
        if self.coarse.tiles.rows:
            self.coarse.evaluate(decisions, slot)
        else:
            opened = (1 << NOTHING_RANGE) - 1
        best_value = values[NOTHING_RANGE]
        for _ in range(self.ranges):
            best = NOTHING_RANGE
            for action_range in range(NOTHING_RANGE):
                if values[action_range] > values[best] and not opened >> action_range & 1:
                    best = action_range
            if best == NOTHING_RANGE:
                break
            opened, best_value = opened | 1 << best, max(best_value, values[best])
        decisions.open_ranges[slot], decisions.coarse_best[slot] = opened, best_value
        decisions.coarse_taken[slot] = decisions.fine_taken[slot] = decisions.fine_best[slot] = values[
            NOTHING_RANGE
        ]
        return opened != 0

    def _choose(self, access: Access, slot: int) -> None:
        """The second step: the best actions in those ranges whose fine value beats doing nothing."""
        decisions, values, issued = self.decisions, self.values, 0
        self.fine.evaluate(decisions, slot)
        decisions.fine_taken[slot] = decisions.fine_best[slot] = values[NOTHING]
        bar = values[NOTHING] + self.margin
        while issued < self.degree:
            action = self._best_action(decisions.open_ranges[slot], bar)
            if action == NO_ACTION:
                break
            value, delta = values[action], decisions.delta_of(slot, action)
            values[action] = bar - 1
            if delta:
                decisions.fine_best[slot] = max(decisions.fine_best[slot], value)
            if delta and not self.recent.has(access.line + delta, self.events):
                if issued == 0:
                    decisions.fine_taken[slot] = value
                    decisions.coarse_taken[slot] = self.coarse.tiles.values[action // RANGE_SIZE]
                decisions.taken[slot * decisions.most_taken + issued] = action
                if access.prefetch(access.line + delta):
                    self.recent.add(access.line + delta, self.events)
                issued += 1

    def _best_action(self, open_ranges: int, bar: float) -> int:
        best = NO_ACTION
        for action_range in range(NOTHING_RANGE):
            if open_ranges >> action_range & 1:
                for action in range(action_range * RANGE_SIZE, (action_range + 1) * RANGE_SIZE):
                    if self.values[action] > bar:
                        best, bar = action, self.values[action]
        return best

    def _explore(self, access: Access, slot: int) -> None:
        """A random action, as a shadow prefetch."""
        decisions, action = self.decisions, self.exploration.random.below(FIRST_LINK + LINKS)
        decisions.taken[(slot + 1) * decisions.most_taken - 1] = action
        decisions.open_ranges[slot] |= 1 << action // RANGE_SIZE
        access.shadow(access.line + decisions.delta_of(slot, action))

    def _learn(self, slot: int) -> None:
        self.rewards.look_back(self.decisions, slot)
        self.far_links.learn(self.decisions, slot, self.rewards)
        if self.coarse.tiles.rows:
            self._train_coarse(slot)
        if self.decisions.open_ranges[slot] and self.exploration.random.below(self.train_every) == 0:
            self._train_fine(slot)

    def _train_coarse(self, slot: int) -> None:
        decisions, coarse, following = self.decisions, self.coarse, self.decisions.after(slot)
        future = self.difference.target(
            0.0, decisions.coarse_taken[following], decisions.coarse_best[following]
        )
        coarse.evaluate_again(slot)
        values, errors = coarse.tiles.values, coarse.errors
        errors.clear()
        errors[NOTHING_RANGE] = future - values[NOTHING_RANGE]
        if self.hindsight:
            for action_range in range(NOTHING_RANGE):
                errors[action_range] = self.rewards.best_in(action_range) + future - values[action_range]
        else:
            for place in range(slot * decisions.most_taken, (slot + 1) * decisions.most_taken):
                action = decisions.taken[place]
                if action != NO_ACTION:
                    errors[action // RANGE_SIZE] = (
                        self.rewards.of(action) + future - values[action // RANGE_SIZE]
                    )
        coarse.tiles.update(errors, self.alpha)

    def _train_fine(self, slot: int) -> None:
        """Only the open ranges are trained. Training every output kills the hidden units."""
        decisions, following = self.decisions, self.decisions.after(slot)
        future = self.difference.target(0.0, decisions.fine_taken[following], decisions.fine_best[following])
        self.fine.evaluate(decisions, slot)
        self.errors.clear()
        self._set_error(NOTHING, future)
        for action_range in range(NOTHING_RANGE):
            if decisions.open_ranges[slot] >> action_range & 1:
                for action in range(action_range * RANGE_SIZE, (action_range + 1) * RANGE_SIZE):
                    if self.hindsight or decisions.took(slot, action):
                        self._set_error(action, future)
        self.fine.update()

    def _set_error(self, action: int, future: float) -> None:
        self.errors[action] = max(-1.0, min(1.0, self.rewards.of(action) + future - self.values[action]))
