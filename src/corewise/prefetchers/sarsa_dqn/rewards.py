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
        line, later, luck = decisions.lines[slot], slot, self.random.bits()
        links, used_ranges, new_link, best_merit = slot * LINKS, 0, NO_LINK, 0.0
        first, second, third = decisions.links[links], decisions.links[links + 1], decisions.links[links + 2]
        # The latest goes first, so that the first use is the one that stays. The choices are
        # expressions because branches on them would be unpredictable.
        for distance in range(self.bell.farthest, 0, -1):
            later = later - 1 if later else len(decisions.lines) - 1
            delta, reward = decisions.lines[later] - line, self.bell.rewards[distance]
            action = FIRST_LINK + 2 if delta == third else NOTHING
            action = FIRST_LINK + 1 if delta == second else action
            action = FIRST_LINK if delta == first else action
            action = delta + NEAR if (delta >= -NEAR) & (delta < NEAR) else action
            self.gains[action] = reward + self.penalty
            used_ranges |= (delta != 0) << action // RANGE_SIZE
            could_link = (action == NOTHING) & (abs(delta) >> LINK_BITS - 1 == 0)
            merit = reward * (64 + (luck * (2 * distance + 1) >> 12 & 255)) * could_link
            new_link, best_merit = delta if merit > best_merit else new_link, max(merit, best_merit)
        self.gains[NEAR], self.gains[NOTHING] = 0.0, self.penalty
        self.used_ranges, self.new_link = used_ranges, new_link

    @inline
    def of(self, action: int) -> float:
        return self.gains[action] - self.penalty

    def best_in(self, action_range: int) -> float:
        best = 0.0
        if self.used_ranges >> action_range & 1:
            for action in range(action_range * RANGE_SIZE, (action_range + 1) * RANGE_SIZE):
                best = max(best, self.gains[action])
        return best - self.penalty
