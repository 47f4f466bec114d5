"""What every action would have earned, read from the lines that came after a decision."""

from corewise.jit import Floats, component, inline
from corewise.learning.hashing import Random
from corewise.prefetchers.parts.bell import Bell
from corewise.prefetchers.parts.links import NO_LINK
from corewise.prefetchers.sarsa_dqn.decisions import (
    ACTIONS,
    FIRST_LINK,
    LINK_BITS,
    LINKS,
    NEAR,
    NOTHING,
    RANGE_SIZE,
    Decisions,
)


@component
class Rewards:
    bell: Bell
    penalty: float
    random: Random
    gains: Floats  # Over the penalty, so that an unused action is zero.
    used_ranges: int
    new_link: int  # A far delta that would have been used, and that no action named.

    def __init__(self, bell: Bell, penalty: float, random: Random) -> None:
        self.bell, self.penalty, self.random, self.gains = bell, penalty, random, Floats(ACTIONS)

    def look_back(self, decisions: Decisions, slot: int) -> None:
        """`slot` is the oldest in the ring, so all the others came after it."""
        self.gains.clear()
        self.gains[NOTHING], self.used_ranges, self.new_link = self.penalty, 0, NO_LINK
        line, later, best_merit, luck = decisions.lines[slot], slot, 0.0, self.random.bits()
        first, second, third = (
            decisions.links[slot * LINKS],
            decisions.links[slot * LINKS + 1],
            decisions.links[slot * LINKS + 2],
        )
        # The latest goes first, so that the first use is the one that stays.
        for distance in range(self.bell.farthest, 0, -1):
            later = later - 1 if later else len(decisions.lines) - 1
            delta, reward = decisions.lines[later] - line, self.bell.rewards[distance]
            if -NEAR <= delta < NEAR:
                if delta:
                    self._earn(delta + NEAR, reward)
            elif delta == first or delta == second or delta == third:
                self._earn(FIRST_LINK + (0 if delta == first else 1 if delta == second else 2), reward)
            elif abs(delta) >> LINK_BITS - 1 == 0:
                merit = reward * (64 + (luck * (2 * distance + 1) >> 12 & 255))
                if merit > best_merit:
                    self.new_link, best_merit = delta, merit

    @inline
    def of(self, action: int) -> float:
        return self.gains[action] - self.penalty

    def best_in(self, action_range: int) -> float:
        best = 0.0
        if self.used_ranges >> action_range & 1:
            for action in range(action_range * RANGE_SIZE, (action_range + 1) * RANGE_SIZE):
                best = max(best, self.gains[action])
        return best - self.penalty

    @inline
    def _earn(self, action: int, reward: float) -> None:
        self.gains[action] = reward + self.penalty
        self.used_ranges |= 1 << action // RANGE_SIZE
