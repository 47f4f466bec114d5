from typing import ClassVar

from corewise.jit import Ints, component
from corewise.machine.prefetcher import Access, Fill, Placement, Prefetcher, Presets, Value
from corewise.prefetchers.parts.counters import saturated
from corewise.prefetchers.parts.indirection import (
    ADDRESS_BITS,
    ADDRESS_MASK,
    KEY_BITS,
    Indirection,
    key_of,
    scaled,
)
from corewise.prefetchers.parts.limits import Degree, Entries, Levels

SHIFTS = (2, 3, 4, -3)
DETECTORS, MISSES = 4, 4
TRUSTED, MOST_HITS = 2, 7
PATIENCE_LOADS, TIME_BITS = 256, 16


@component
class Imp(Prefetcher):
    """The indirect memory prefetcher (Yu, Hughes, Satish and Devadas, 2015).

    For A[B[i]], a detector holds one value of a stream B and the four misses after it. If a miss after the
    next value gives the same base under some shift, that is a pattern. Once it has predicted the program's
    own accesses twice, it is applied to B[i + `distance`]. A target may be the index of a second level.
    Departures: the distance does not ramp up; an index may have any number of targets; and a detector
    that fails is free at once, with no back-off.
    """

    placement = Placement(stores=True)
    needs = frozenset({"values", "memory"})
    presets: ClassVar[Presets] = {"tuned": {"streams": 64, "distance": 32}}

    indirection: Indirection
    expected: Ints
    awaits_hit: Ints
    hits: Ints
    loads: int
    detector_keys: Ints  # Zero when free.
    started: Ints
    first_indices: Ints
    second_indices: Ints
    first_misses: Ints
    first_counts: Ints
    second_counts: Ints  # Negative until the second index.

    def __init__(
        self, streams: Entries = 16, patterns: Degree = 16, distance: Degree = 16, depth: Levels = 2
    ) -> None:
        self.indirection = Indirection(streams, patterns, distance, depth, range_items=1)
        self.expected = Ints(patterns, ADDRESS_BITS, signed=False)
        self.awaits_hit, self.hits = Ints(patterns, 1, signed=False), Ints(patterns, 3, signed=False)
        self.detector_keys = Ints(DETECTORS, KEY_BITS, signed=False)
        self.started = Ints(DETECTORS, TIME_BITS)
        self.first_indices = Ints(DETECTORS, ADDRESS_BITS, signed=False)
        self.second_indices = Ints(DETECTORS, ADDRESS_BITS, signed=False)
        self.first_misses = Ints(DETECTORS * MISSES, ADDRESS_BITS, signed=False)
        self.first_counts, self.second_counts = Ints(DETECTORS, 4), Ints(DETECTORS, 4)

    def on_value(self, load: Value) -> None:
        key, indirection = key_of(load.ip), self.indirection
        self.loads += 1
        is_stream = indirection.on_value(load, key)
        if indirection.is_index(key):
            for slot in range(len(self.hits)):
                if indirection.index_keys[slot] == key:
                    self._count(slot, -self.awaits_hit[slot])
                    self.expected[slot], self.awaits_hit[slot] = indirection.target_of(slot, load.value), 1
        if is_stream or indirection.targets.find(key) >= 0:
            self._note_index(key, load.value & ADDRESS_MASK)

    def on_access(self, access: Access) -> None:
        self.indirection.on_access(access)
        key = key_of(access.ip)
        slot = self.indirection.targets.find(key)
        if slot >= 0 and self.awaits_hit[slot] and self.expected[slot] == access.byte_address:
            self.awaits_hit[slot] = 0
            self._count(slot, 2)
        if not access.hit and (slot < 0 or self.hits[slot] == 0):
            for detector in range(DETECTORS):
                if self.detector_keys[detector] and self.detector_keys[detector] != key:
                    self._note_miss(detector, key, access.byte_address)

    def on_fill(self, fill: Fill) -> None:
        self.indirection.on_fill(fill)

    def _count(self, slot: int, step: int) -> None:
        """A hit counts two, and an index that is never used takes one away."""
        self.hits[slot] = saturated(self.hits[slot] + step, MOST_HITS)
        self.indirection.trusted[slot] = int(self.hits[slot] >= 2 * TRUSTED - 1)

    def _note_index(self, key: int, index: int) -> None:
        detector = self.detector_keys.find(key, 0, DETECTORS)
        if detector < 0:
            for each in range(DETECTORS):
                waited = (self.loads - self.started[each]) % (1 << TIME_BITS)
                if self.detector_keys[each] == 0 or waited > PATIENCE_LOADS:
                    self.detector_keys[each] = key
                    self.first_indices[each] = index
                    self.started[each] = self.loads
                    self.first_counts[each], self.second_counts[each] = 0, -1
                    return
        elif self.second_counts[detector] >= 0 or self.first_counts[detector] == 0:
            self.detector_keys[detector] = 0
        elif index != self.first_indices[detector]:
            self.second_indices[detector], self.second_counts[detector] = index, 0

    def _note_miss(self, detector: int, key: int, address: int) -> None:
        first, count = detector * MISSES, self.first_counts[detector]
        if self.second_counts[detector] < 0 and count < MISSES:
            self.first_misses[first + count], self.first_counts[detector] = address, count + 1
        elif 0 <= self.second_counts[detector] < MISSES:
            self.second_counts[detector] += 1
            index = self.second_indices[detector]
            for shift in SHIFTS:
                earlier = address - scaled(index, shift) + scaled(self.first_indices[detector], shift)
                if self.first_misses.find(earlier, first, count) >= 0:
                    slot = self.indirection.relate(self.detector_keys[detector], index, key, address, shift)
                    self.hits[slot] = self.awaits_hit[slot] = 0
                    return
