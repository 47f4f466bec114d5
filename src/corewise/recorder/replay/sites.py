"""Which call of the allocator each address came from."""

import numpy as np

from corewise.jit import Int64s, component, inline, interface
from corewise.recorder.log import ENTRY_WORDS, RETURN_WORDS, Event, event_words

GRAIN_BITS, NODE_BITS, LEVELS = 4, 8, 6
NODE_ENTRIES = 1 << NODE_BITS
TOP_SHIFT = GRAIN_BITS + (LEVELS - 1) * NODE_BITS
ADDRESS_LIMIT = 1 << 47
_STACK, _CALLER, _FIRST, _SECOND, _THIRD = range(1, ENTRY_WORDS)
_RESULT, _OUT = range(1, RETURN_WORDS)


@interface
class Supplier:
    def grow(self) -> None:
        raise NotImplementedError


@component
class Sites:
    """A radix tree. An entry is the site of all that it spans, or the complement of where its node starts.

    Freed memory keeps its site until it is allocated or mapped again.
    """

    entries: Int64s
    used: int
    supplier: Supplier
    # The outermost call that has not returned.
    stack: int
    caller: int
    size: int
    has_out_parameter: bool

    def __init__(self) -> None:
        self.entries, self.used, self.supplier = Int64s(1 << 20), NODE_ENTRIES, _Doubling(self)

    @inline
    def at(self, address: int) -> int:
        entry, shift = ~0, TOP_SHIFT
        while entry < 0:
            entry = self.entries[~entry + (address >> shift & NODE_ENTRIES - 1)]
            shift -= NODE_BITS
        return entry

    def assign(self, start: int, end: int, site: int) -> None:
        address, end = max(start, 0) >> GRAIN_BITS << GRAIN_BITS, min(end, ADDRESS_LIMIT)
        while address < end:
            node, shift = 0, TOP_SHIFT
            while shift > GRAIN_BITS:
                place = node + (address >> shift & NODE_ENTRIES - 1)
                covers = address & (1 << shift) - 1 == 0 and address + (1 << shift) <= end
                if self.entries[place] == site or (covers and self.entries[place] >= 0):
                    break
                if self.entries[place] >= 0:
                    self._split(place)
                node, shift = ~self.entries[place], shift - NODE_BITS
            first = address >> shift & NODE_ENTRIES - 1
            count = min(NODE_ENTRIES - first, (end - address - 1 >> shift) + 1) if shift == GRAIN_BITS else 1
            for place in range(node + first, node + first + count):
                self.entries[place] = site
            address = (address >> shift) + count << shift

    def follow(self, log: Int64s, at: int) -> None:
        """Take in the event at that word of the log."""
        event = log[at]
        if event == Event.RETURN:
            failed = self.has_out_parameter and log[at + _RESULT] & 0xFFFFFFFF != 0
            start = log[at + (_OUT if self.has_out_parameter else _RESULT)]
            if 0 < start < ADDRESS_LIMIT and not failed:
                self.assign(start, start + self.size, self.caller)
            self.stack = 0
            return
        if log[at + _STACK] > self.stack:
            self.stack, self.caller = log[at + _STACK], max(log[at + _CALLER], 0)
        self.has_out_parameter = event == Event.OUT_PARAMETER
        size = log[
            at + (_THIRD if self.has_out_parameter else _FIRST if event == Event.SIZE_FIRST else _SECOND)
        ]
        self.size = (size * log[at + _FIRST] if event == Event.COUNT_AND_SIZE else size) % ADDRESS_LIMIT

    def follow_all(self, log: Int64s) -> None:
        at = 0
        while at < len(log):
            self.follow(log, at)
            at += event_words(log[at])

    def _split(self, place: int) -> None:
        if self.used == len(self.entries):
            self.supplier.grow()
        for child in range(self.used, self.used + NODE_ENTRIES):
            self.entries[child] = self.entries[place]
        self.entries[place] = ~self.used
        self.used += NODE_ENTRIES


class _Doubling(Supplier):
    def __init__(self, sites: Sites) -> None:
        self.sites = sites

    def grow(self) -> None:
        self.sites.entries = doubled(self.sites.entries)


def doubled(array: Int64s) -> Int64s:
    """The host backs the new half only as it is used."""
    values = np.zeros(2 * len(array), np.int64)
    values[: len(array)] = array.values
    return Int64s.over(values)
