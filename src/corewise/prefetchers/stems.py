from typing import ClassVar

from corewise.jit import Ints, component
from corewise.learning.hashing import mix
from corewise.machine.prefetcher import Access, Eviction, Placement, Prefetcher, Presets
from corewise.prefetchers.parts.backlog import Backlog
from corewise.prefetchers.parts.limits import Degree, Entries, Fraction, RegionBits
from corewise.prefetchers.parts.table import LINE_ADDRESS_BITS, Table

KEY_BITS, GAP_BITS, COUNT_BITS = 24, 6, 16
LONGEST_GAP = (1 << GAP_BITS) - 1
EMPTY = -1


@component
class Sequences:
    """For each slot of a table, the offsets that a region missed on, in order.

    Each has a gap: the number of other regions' misses since the one before.
    """

    longest: int
    lengths: Ints
    offsets: Ints
    gaps: Ints

    def __init__(self, slots: int, longest: int, region_bits: int) -> None:
        self.longest = longest
        self.lengths = Ints(slots, longest.bit_length(), signed=False)
        self.offsets = Ints(slots * longest, region_bits, signed=False)
        self.gaps = Ints(slots * longest, GAP_BITS, signed=False)

    def append(self, slot: int, offset: int, gap: int) -> None:
        first, length = slot * self.longest, self.lengths[slot]
        if length < self.longest and self.offsets.find(offset, first, length) < 0:
            self.offsets[first + length], self.gaps[first + length] = offset, min(gap, LONGEST_GAP)
            self.lengths[slot] += 1


@component
class Stems(Prefetcher):
    """Spatio-temporal memory streaming (Somogyi, Wenisch, Ailamaki and Falsafi, 2009).

    Region triggers are logged in miss order, and each trigger's spatial pattern is kept as an ordered
    sequence. When a trigger is found in the log, the triggers that followed it and their sequences are
    interleaved by their gaps into one predicted order, whose start is fetched.
    Departures: the order is rebuilt at each trigger and sent to the cache `degree` lines an access, a
    sequence replaces the last without confidence counters, and the log is on chip.
    The defaults are tuned, and count every load as a miss. `preset=paper` trains on misses, with
    tables of megabytes.
    """

    placement = Placement()
    presets: ClassVar[Presets] = {
        "paper": {
            **{"trigger": "misses", "region_bits": 5, "log_entries": 131072, "pattern_entries": 16384},
            **{"lookahead": 16, "buffer_entries": 256, "degree": 4},
        }
    }

    region_bits: int
    misses: int
    active: Table
    active_keys: Ints
    active_last_miss: Ints
    active_sequences: Sequences
    patterns: Table
    pattern_sequences: Sequences
    logged: int
    last_trigger_miss: int
    log_lines: Ints
    log_keys: Ints
    log_gaps: Ints
    log_index: Table
    log_places: Ints
    order: Ints
    backlog: Backlog

    def __init__(
        self,
        region_bits: RegionBits = 4,
        active_entries: Entries = 64,
        pattern_entries: Entries = 4096,
        sequence_length: Degree = 16,
        log_entries: Entries = 1024,
        lookahead: Degree = 64,
        buffer_entries: Entries = 16,
        degree: Degree = 8,
        busy_mshrs: Fraction = 1.0,
    ) -> None:
        self.region_bits = region_bits
        self.active = Table(active_entries, ways=8, tag_bits=24)
        self.active_keys = Ints(active_entries, KEY_BITS, signed=False)
        self.active_last_miss = Ints(active_entries, COUNT_BITS, signed=False)
        self.active_sequences = Sequences(active_entries, sequence_length, region_bits)
        self.patterns = Table(pattern_entries, ways=8, tag_bits=14)
        self.pattern_sequences = Sequences(pattern_entries, sequence_length, region_bits)
        self.log_lines = Ints(log_entries, LINE_ADDRESS_BITS)
        self.log_keys = Ints(log_entries, KEY_BITS, signed=False)
        self.log_gaps = Ints(log_entries, GAP_BITS, signed=False)
        self.log_index = Table(log_entries, ways=4, tag_bits=10)
        self.log_places = Ints(log_entries, log_entries.bit_length(), signed=False)
        self.order = Ints(lookahead + 1, LINE_ADDRESS_BITS, fill=EMPTY)
        self.backlog = Backlog(buffer_entries, degree, busy_mshrs)

    def on_access(self, access: Access) -> None:
        self.misses += 1
        region = access.line >> self.region_bits
        offset, slot = access.line - (region << self.region_bits), self.active.use(region)
        if slot >= 0:
            gap = self.misses - self.active_last_miss[slot] - 1 & (1 << COUNT_BITS) - 1
            self.active_sequences.append(slot, offset, gap)
        else:
            key = mix(mix(1, access.ip), offset) & (1 << KEY_BITS) - 1
            slot = self._begin_generation(region, key)
            self._predict(access, key)
            self._log(access.line, key)
        self.active_last_miss[slot] = self.misses
        self.backlog.send(access)

    def on_evict(self, eviction: Eviction) -> None:
        slot = self.active.find(eviction.line >> self.region_bits)
        if slot >= 0 and not eviction.unused_prefetch:
            self._end_generation(slot)

    def _predict(self, access: Access, key: int) -> None:
        self._place_region(access.line, key, 0)
        slot, entries = self.log_index.find(access.line), len(self.log_lines)
        if slot >= 0 and self.log_lines[self.log_places[slot]] == access.line:
            entry, position = (self.log_places[slot] + 1) % entries, 0
            while entry != self.logged % entries and position + self.log_gaps[entry] + 1 < len(self.order):
                position += self.log_gaps[entry] + 1
                self._place_region(self.log_lines[entry], self.log_keys[entry], position)
                entry = (entry + 1) % entries
        for position in range(len(self.order)):
            if self.order[position] != EMPTY and self.order[position] != access.line:
                self.backlog.add(self.order[position])
            self.order[position] = EMPTY

    def _place_region(self, trigger: int, key: int, position: int) -> None:
        self._place(trigger, position)
        slot, sequences = self.patterns.use(key), self.pattern_sequences
        if slot >= 0:
            first_line = trigger >> self.region_bits << self.region_bits
            for item in range(slot * sequences.longest, slot * sequences.longest + sequences.lengths[slot]):
                position += sequences.gaps[item] + 1
                self._place(first_line + sequences.offsets[item], position)

    def _place(self, line: int, position: int) -> None:
        """A line whose place is taken may move up to two later."""
        for place in range(position, min(position + 3, len(self.order))):
            if self.order[place] == EMPTY:
                self.order[place] = line
                return

    def _log(self, line: int, key: int) -> None:
        entry = self.logged % len(self.log_lines)
        self.log_lines[entry], self.log_keys[entry] = line, key
        self.log_gaps[entry] = min(self.misses - self.last_trigger_miss - 1, LONGEST_GAP)
        self.log_places[self.log_index.use_or_insert(line)] = entry
        self.logged, self.last_trigger_miss = self.logged + 1, self.misses

    def _begin_generation(self, region: int, key: int) -> int:
        victim = self.active.victim(region)
        if self.active.is_valid(victim):
            self._end_generation(victim)
        slot = self.active.insert(region)
        self.active_keys[slot], self.active_sequences.lengths[slot] = key, 0
        return slot

    def _end_generation(self, slot: int) -> None:
        seen, pattern = self.active_sequences, self.patterns.use_or_insert(self.active_keys[slot])
        self.pattern_sequences.lengths[pattern] = 0
        for item in range(slot * seen.longest, slot * seen.longest + seen.lengths[slot]):
            self.pattern_sequences.append(pattern, seen.offsets[item], seen.gaps[item])
        self.active.remove(slot)
