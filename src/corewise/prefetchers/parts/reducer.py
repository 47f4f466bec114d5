"""Peled's reducer: for each full context, how much of it counts."""

from corewise.jit import Ints, component
from corewise.prefetchers.parts.counters import saturated
from corewise.prefetchers.parts.history import LEVELS, History

MERGE_CHANCE = 1 / 16


@component
class Reducer:
    learned = ("tags", "extra_levels")

    frozen: bool
    history: History
    branch_mask: int
    initial: int
    tags: Ints
    extra_levels: Ints
    slot: int

    def __init__(self, history: History, entries: int, levels: int, branch_bits: int) -> None:
        self.history, self.branch_mask, self.initial = history, (1 << branch_bits) - 1, levels - 1
        self.tags = Ints(entries, bits=2, signed=False)
        self.extra_levels = Ints(entries, (LEVELS - 1).bit_length(), fill=self.initial, signed=False)

    def context(self) -> int:
        """Of the access that the history has just observed."""
        full = self.history.hashed(self.history.levels() - 1, self.branch_mask)
        self.slot = full * len(self.tags) >> 32
        if self.tags[self.slot] != full & 3:
            if self.frozen:
                return self.history.hashed(1 + self.initial, self.branch_mask)
            self.tags[self.slot], self.extra_levels[self.slot] = full, self.initial
        return self.history.hashed(1 + self.extra_levels[self.slot], self.branch_mask)

    def adjust(self, change: int) -> None:
        """Split the last context by one more level, or merge it."""
        most = self.history.levels() - 1
        self.extra_levels[self.slot] = saturated(self.extra_levels[self.slot] + change, most)
