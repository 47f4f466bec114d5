from typing import ClassVar

from corewise.jit import Ints, component
from corewise.learning.hashing import mix
from corewise.machine.prefetcher import Access, Eviction, Placement, Prefetcher, Presets
from corewise.prefetchers.parts.backlog import Backlog
from corewise.prefetchers.parts.limits import Degree, Entries, Fraction, RegionBits
from corewise.prefetchers.parts.table import Table

WAYS = 8
KEY_BITS = 24
FOR_PELED = {"region_bits": 3, "buffer_entries": 64, "busy_mshrs": 0.75, "trigger": "misses"}


@component
class Sms(Prefetcher):
    """Spatial memory streaming (Somogyi, Wenisch, Ailamaki, Falsafi and Moshovos, 2006).

    The first access to an idle region is a trigger. The lines that the region then uses, until one of
    them is evicted, are its footprint, which is stored under the trigger's instruction and offset and
    fetched whenever they recur. A region waits in the filter until it uses a second line.
    Departures: the filter and accumulation tables are 8-way, not fully associative, and a footprint is
    queued from the line after the trigger on, in a buffer that sends `degree` lines at each access.
    The defaults are tuned; `preset=paper` has the paper's sizes.
    """

    placement = Placement(stores=True)
    presets: ClassVar[Presets] = {
        "paper": {"region_bits": 5, "accumulation_entries": 64},
        "peled": FOR_PELED | {"pattern_entries": 23296},
        "peled-large": FOR_PELED | {"pattern_entries": 130560},
    }

    region_bits: int
    filter: Table
    filter_keys: Ints
    accumulation: Table
    accumulation_keys: Ints
    accumulated: Ints
    patterns: Table
    footprints: Ints
    backlog: Backlog

    def __init__(
        self,
        region_bits: RegionBits = 4,
        filter_entries: Entries = 32,
        accumulation_entries: Entries = 256,
        pattern_entries: Entries = 16384,
        buffer_entries: Entries = 256,
        degree: Degree = 4,
        busy_mshrs: Fraction = 1.0,
    ) -> None:
        self.region_bits = region_bits
        self.filter = Table(filter_entries, WAYS, tag_bits=24)
        self.filter_keys = Ints(filter_entries, KEY_BITS, signed=False)
        self.accumulation = Table(accumulation_entries, WAYS, tag_bits=24)
        self.accumulation_keys = Ints(accumulation_entries, KEY_BITS, signed=False)
        self.accumulated = Ints(accumulation_entries, bits=1 << region_bits)
        self.patterns = Table(pattern_entries, ways=16, tag_bits=14)
        self.footprints = Ints(pattern_entries, bits=1 << region_bits)
        self.backlog = Backlog(buffer_entries, degree, busy_mshrs)

    def on_access(self, access: Access) -> None:
        self._observe(access)
        self.backlog.send(access)

    def _observe(self, access: Access) -> None:
        region, offset = access.line >> self.region_bits, self._offset(access.line)
        slot = self.accumulation.use(region)
        if slot >= 0:
            self.accumulated[slot] |= 1 << offset
            return
        slot = self.filter.use(region)
        if slot < 0:
            # The offset is the key's low bits, so the filter need not hold it again.
            key = (mix(1, access.ip) << self.region_bits | offset) & (1 << KEY_BITS) - 1
            self.filter_keys[self.filter.insert(region)] = key
            self._stream(access, key)
        elif offset != self._offset(self.filter_keys[slot]):
            self.filter.remove(slot)
            self._accumulate(region, self.filter_keys[slot], offset)

    def on_evict(self, eviction: Eviction) -> None:
        region, offset = eviction.line >> self.region_bits, self._offset(eviction.line)
        slot = self.accumulation.find(region)
        if slot >= 0 and self.accumulated[slot] >> offset & 1:
            self._end_generation(slot)
        slot = self.filter.find(region)
        if slot >= 0 and offset == self._offset(self.filter_keys[slot]):
            self.filter.remove(slot)

    def _stream(self, access: Access, key: int) -> None:
        slot = self.patterns.use(key)
        if slot >= 0:
            first_line = access.line - self._offset(access.line)
            for ahead in range(1, 1 << self.region_bits):
                offset = self._offset(access.line + ahead)
                if self.footprints[slot] >> offset & 1:
                    self.backlog.add(first_line + offset)

    def _accumulate(self, region: int, key: int, second_offset: int) -> None:
        victim = self.accumulation.victim(region)
        if self.accumulation.is_valid(victim):
            self._end_generation(victim)
        slot = self.accumulation.insert(region)
        self.accumulation_keys[slot] = key
        self.accumulated[slot] = 1 << self._offset(key) | 1 << second_offset

    def _end_generation(self, slot: int) -> None:
        self.footprints[self.patterns.use_or_insert(self.accumulation_keys[slot])] = self.accumulated[slot]
        self.accumulation.remove(slot)

    def _offset(self, line: int) -> int:
        return line & (1 << self.region_bits) - 1
