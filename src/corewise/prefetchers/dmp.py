from typing import Annotated, ClassVar

from annotated_types import Interval

from corewise.jit import Ints, component
from corewise.machine.prefetcher import Access, Fill, Placement, Prefetcher, Presets, Value
from corewise.prefetchers.parts.fifo import Fifo
from corewise.prefetchers.parts.indirection import ADDRESS_BITS, ADDRESS_MASK, KEY_BITS, Indirection, key_of
from corewise.prefetchers.parts.limits import Degree, Entries, Levels
from corewise.traces.trace import LINE_BYTES

DIFFERENCE_BITS, SHIFTS = 32, 4
LAGS = 3  # The index may be up to two values ahead of its target.


@component
class Differences:
    """The latest differences between the items of a few loads. A new load gets in once a period."""

    length: int
    period_cycles: int
    next_admission: int
    loads: Fifo
    keys: Ints
    latest: Ints
    counts: Ints
    differences: Ints  # For each load, the latest first.

    def __init__(self, entries: int, length: int, period_cycles: int) -> None:
        self.length, self.period_cycles, self.loads = length, period_cycles, Fifo(entries, KEY_BITS)
        self.keys = Ints(entries, KEY_BITS, signed=False)
        self.latest = Ints(entries, ADDRESS_BITS, signed=False)
        self.counts = Ints(entries, length.bit_length(), signed=False)
        self.differences = Ints(entries * length, DIFFERENCE_BITS)

    def admit(self, key: int, item: int, cycle: int) -> None:
        if cycle >= self.next_admission:
            slot, self.next_admission = self.loads.insert(key), cycle + self.period_cycles
            self.keys[slot], self.latest[slot], self.counts[slot] = key, item, 0

    def add(self, slot: int, item: int) -> None:
        first = slot * self.length
        for place in range(first + self.length - 1, first, -1):
            self.differences[place] = self.differences[place - 1]
        self.differences[first], self.latest[slot] = item - self.latest[slot], item
        self.counts[slot] = min(self.counts[slot] + 1, self.length)


@component
class Dmp(Prefetcher):
    """The differential-matching prefetcher (Fu and others, 2024).

    If one load's addresses differ as another's values do, `matches` times in a row and up to a shift, the
    second indexes the first, whatever the base. Streams and known targets are the candidate indices, and
    loads that miss the candidate targets. A target that runs on through memory is a range: only its starts
    are matched, and up to `range_items` of it are followed. Relations chain, as in a graph search.
    Departures: candidates are sampled once a period, not ranked on a scoreboard; a stream is followed one
    index at a time, `distance` ahead, not a line at a time; and a new match replaces a target's relation.
    """

    placement = Placement(stores=True)
    needs = frozenset({"values", "memory"})
    presets: ClassVar[Presets] = {"tuned": {"matches": 4, "distance": 32}}

    indirection: Indirection
    indices: Differences
    targets: Differences
    last_addresses: Ints

    def __init__(
        self,
        streams: Entries = 64,
        relations: Degree = 16,
        matches: Annotated[int, Interval(ge=2, le=64)] = 10,
        distance: Degree = 16,
        depth: Levels = 4,
        range_items: Degree = 16,
        period_cycles: Entries = 1000,
    ) -> None:
        self.indirection = Indirection(streams, relations, distance, depth, range_items)
        self.indices = Differences(8, matches + LAGS - 1, period_cycles)
        self.targets = Differences(16, matches, period_cycles)
        self.last_addresses = Ints(len(self.targets.keys), ADDRESS_BITS, signed=False)

    def on_value(self, load: Value) -> None:
        key, index = key_of(load.ip), load.value & ADDRESS_MASK
        is_stream, slot = self.indirection.on_value(load, key), self.indices.loads.find(key)
        if slot >= 0:
            if index != self.indices.latest[slot]:
                self.indices.add(slot, index)
        elif is_stream or self.indirection.targets.find(key) >= 0:
            self.indices.admit(key, index, load.cycle)

    def on_access(self, access: Access) -> None:
        self.indirection.on_access(access)
        key, address = key_of(access.ip), access.byte_address
        slot = self.targets.loads.find(key)
        if slot < 0:
            if not access.hit:
                self.targets.admit(key, address, access.cycle)
            return
        step, self.last_addresses[slot] = address - self.last_addresses[slot], address
        if step == 0 or (0 < step <= LINE_BYTES and self.indirection.stride_of(key) > 0):
            return
        self.targets.add(slot, address)
        if not access.hit and self.targets.counts[slot] == self.targets.length:
            for index in range(len(self.indices.keys)):
                if self.indices.counts[index] == self.indices.length and self.indices.keys[index] != key:
                    self._match(index, slot)

    def on_fill(self, fill: Fill) -> None:
        self.indirection.on_fill(fill)

    def _match(self, index: int, target: int) -> None:
        indices, targets, value = self.indices, self.targets, self.indices.latest[index]
        index_key, target_key, address = indices.keys[index], targets.keys[target], targets.latest[target]
        for start in range(index * indices.length, index * indices.length + LAGS):
            for shift in range(SHIFTS):
                if self._agree(start, target * targets.length, shift):
                    slot = self.indirection.relate(
                        index_key, value & ADDRESS_MASK, target_key, address, shift
                    )
                    self.indirection.trusted[slot] = 1
                    return
            value -= indices.differences[start]

    def _agree(self, index_start: int, target_start: int, shift: int) -> bool:
        """Equal differences are two streams in step, and say nothing of an index."""
        indices, targets, varies = self.indices.differences, self.targets.differences, False
        for back in range(self.targets.length):
            if indices[index_start + back] << shift != targets[target_start + back]:
                return False
            varies = varies or targets[target_start + back] != targets[target_start]
        return varies
