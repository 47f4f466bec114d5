"""For each key, such as an instruction, the deltas that would have fetched its lines in time."""

from corewise.jit import Ints, component
from corewise.learning.hashing import hash_into
from corewise.prefetchers.parts.fifo import Fifo

KEPT_LINE_BITS, TIME_BITS, DELTA_BITS = 24, 16, 13
DELTAS, SEARCHES = 16, 16
# A delta's status, best first.
FILL, BELOW, REPLACEABLE, OFF = range(4)
# The history may hold accesses up to this much later than the one that is being explained.
LATER_CYCLES = 1 << 13


def _is_after(cycle: int, deadline: int) -> bool:
    return (deadline - cycle + LATER_CYCLES) % (1 << TIME_BITS) < LATER_CYCLES


def _rank(status: int, delta: int) -> int:
    return status << DELTA_BITS | abs(delta)


@component
class TimelyDeltas:
    """After 16 searches, a delta that more than `fill`, `below` or `replaceable` found gets that status."""

    ways: int
    most_found: int
    fill: int
    below: int
    replaceable: int
    history_keys: Ints
    history_lines: Ints
    history_cycles: Ints
    newest_ways: Ints
    keys: Fifo
    searches: Ints
    deltas: Ints
    counts: Ints
    statuses: Ints

    def __init__(
        self, sets: int, ways: int, entries: int, key_bits: int, most_found: int, counts: tuple[int, int, int]
    ) -> None:
        self.ways, self.most_found = ways, most_found
        self.fill, self.below, self.replaceable = counts
        self.history_keys = Ints(sets * ways, key_bits, signed=False)
        self.history_lines = Ints(sets * ways, KEPT_LINE_BITS, signed=False)
        self.history_cycles = Ints(sets * ways, TIME_BITS, signed=False)
        self.newest_ways = Ints(sets, ways.bit_length(), signed=False)
        self.keys, self.searches = Fifo(entries, key_bits), Ints(entries, 4, signed=False)
        self.deltas, self.counts = Ints(entries * DELTAS, DELTA_BITS), Ints(entries * DELTAS, 5, signed=False)
        self.statuses = Ints(entries * DELTAS, 2, fill=OFF, signed=False)

    def record(self, key: int, line: int, cycle: int) -> None:
        row = hash_into(key, len(self.newest_ways))
        self.newest_ways[row] = (self.newest_ways[row] + 1) % self.ways
        slot = row * self.ways + self.newest_ways[row]
        self.history_keys[slot], self.history_lines[slot], self.history_cycles[slot] = key, line, cycle

    def search(self, key: int, line: int, deadline: int) -> None:
        """Count the deltas to `line` from the key's latest accesses before the cycle `deadline`."""
        row = hash_into(key, len(self.newest_ways))
        way, entry, found = self.newest_ways[row], self.keys.find(key), 0
        for _ in range(self.ways):
            slot, way = row * self.ways + way, (way if way else self.ways) - 1
            if self.history_keys[slot] != key or _is_after(self.history_cycles[slot], deadline):
                continue
            delta = line % (1 << KEPT_LINE_BITS) - self.history_lines[slot]
            if delta == 0 or found == self.most_found:
                break
            found += 1
            if abs(delta) < 1 << DELTA_BITS - 1:
                entry = entry if entry >= 0 else self._allocate(key)
                self._count(entry * DELTAS, delta)
        if found and entry >= 0:
            if self.searches[entry] == SEARCHES - 1:
                self._classify(entry * DELTAS)
            self.searches[entry] = (self.searches[entry] + 1) % SEARCHES

    def _allocate(self, key: int) -> int:
        entry = self.keys.insert(key)
        self.searches[entry] = 0
        for slot in range(entry * DELTAS, (entry + 1) * DELTAS):
            self._put(slot, 0, 0, OFF)
        return entry

    def _count(self, first: int, delta: int) -> None:
        slot = self.deltas.find(delta, first, DELTAS)
        if slot >= 0:
            self.counts[slot] = min(self.counts[slot] + 1, SEARCHES)
            return
        victim = first
        for slot in range(first + 1, first + DELTAS):
            if self._weakness(slot) > self._weakness(victim):
                victim = slot
        if self.statuses[victim] >= REPLACEABLE:
            self._put(victim, delta, 1, OFF)

    def _weakness(self, slot: int) -> int:
        return self.statuses[slot] * 2 * SEARCHES - self.counts[slot]

    def _classify(self, first: int) -> None:
        """Also sorts the deltas into the order in which they are used: by status, and then nearest first."""
        for slot in range(first, first + DELTAS):
            delta, count, place = self.deltas[slot], self.counts[slot], slot
            status = OFF - int(count > self.replaceable) - int(count > self.below) - int(count > self.fill)
            rank = _rank(status, delta)
            while place > first and _rank(self.statuses[place - 1], self.deltas[place - 1]) > rank:
                self._put(place, self.deltas[place - 1], 0, self.statuses[place - 1])
                place -= 1
            self._put(place, delta, 0, status)

    def _put(self, slot: int, delta: int, count: int, status: int) -> None:
        self.deltas[slot], self.counts[slot], self.statuses[slot] = delta, count, status
