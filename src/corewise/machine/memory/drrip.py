"""Dynamic re-reference interval prediction (Jaleel, Theobald, Steely and Emer, 2010)."""

from corewise.jit import component
from corewise.machine.tags import TimedTags

# A line's priority is 3 less its predicted re-reference interval.
DISTANT, LONG, NEAR = 0, 1, 3
LEADER_SPACING = 64
BIMODAL_PERIOD = 32
SELECTOR_LIMIT = 512


@component
class Drrip:
    tags: TimedTags
    selector: int
    bimodal_fills: int

    def __init__(self, tags: TimedTags) -> None:
        self.tags = tags

    def hit(self, slot: int) -> None:
        self.tags.priorities[slot] = NEAR

    def fill(self, slot: int, line: int, written_back: bool) -> None:
        priorities, first = self.tags.priorities, self.tags.first_slot(line)
        age = priorities[slot]
        for other in range(first, first + self.tags.ways):
            priorities[other] -= age
        priorities[slot] = LONG if written_back or not self._duel(line) else self._bimodal_priority()

    def victim(self, line: int) -> int:
        empty = self.tags.keys.find(-1, self.tags.first_slot(line), self.tags.ways)
        return empty if empty >= 0 else self.tags.victim(line)

    def _duel(self, line: int) -> bool:
        """Whether to insert bimodally. Two leader sets in each 64 vote by missing; the rest follow."""
        role = (line & self.tags.set_mask) % LEADER_SPACING
        if role == 0:
            self.selector = min(self.selector + 1, SELECTOR_LIMIT)
            return False
        if role == LEADER_SPACING // 2 + 1:
            self.selector = max(self.selector - 1, -SELECTOR_LIMIT)
            return True
        return self.selector > 0

    def _bimodal_priority(self) -> int:
        self.bimodal_fills += 1
        return LONG if self.bimodal_fills % BIMODAL_PERIOD == 0 else DISTANT
