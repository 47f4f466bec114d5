from typing import ClassVar

from corewise.jit import Ints, component
from corewise.learning.hashing import mix
from corewise.machine.prefetcher import Access, Fill, Prefetcher, Presets
from corewise.prefetchers.berti.deltas import (
    BELOW,
    DELTAS,
    FILL,
    KEPT_LINE_BITS,
    OFF,
    TIME_BITS,
    TimelyDeltas,
)
from corewise.prefetchers.parts.fifo import Fifo
from corewise.prefetchers.parts.limits import Degree, Entries, Fraction

LATENCY_BITS = 12
AWAITED, CACHE_LINES = 32, 768
EARLY_SEARCHES, EARLY_FILL_SHARE, EARLY_SHARE = 8, 0.8, 0.35


@component
class Berti(Prefetcher):
    """Berti (Navarro-Torres, Panda, Alastruey-Benedé, Ibáñez, Viñals-Yúfera and Ros, 2022).

    When a miss is filled, or a prefetched line is first used, the load's history is searched for accesses
    at least one fetch latency before the demand: their deltas would have been in time. Deltas that over
    65% of the searches find are prefetched into this cache while MSHRs are free, and those over 35% into
    the next. A load with no such delta yet goes by its counts so far.
    Departures: the latencies of prefetched lines are kept in a direct-mapped table, not beside the cache's
    tags, and a demand that merges with another is not a miss.
    """

    presets: ClassVar[Presets] = {"tuned": {"entries": 64}}

    degree: int
    busy_mshrs: float
    key_mask: int
    timely: TimelyDeltas
    awaited: Fifo
    awaited_keys: Ints
    awaited_cycles: Ints
    latencies: Ints

    def __init__(
        self,
        history_sets: Entries = 8,
        history_ways: Degree = 16,
        entries: Entries = 16,
        degree: Degree = 12,
        busy_mshrs: Fraction = 0.7,
    ) -> None:
        timely = TimelyDeltas(
            history_sets, history_ways, entries, key_bits=10, most_found=8, counts=(10, 8, 5)
        )
        self._build(timely, degree, busy_mshrs)

    def _build(self, timely: TimelyDeltas, degree: int, busy_mshrs: float) -> None:
        self.timely, self.degree, self.busy_mshrs = timely, degree, busy_mshrs
        self.key_mask, self.awaited = timely.keys.tag_mask, Fifo(AWAITED, KEPT_LINE_BITS)
        self.awaited_keys = Ints(AWAITED, timely.history_keys.bits, signed=False)
        self.awaited_cycles = Ints(AWAITED, TIME_BITS, signed=False)
        self.latencies = Ints(CACHE_LINES, LATENCY_BITS, signed=False)

    def on_access(self, access: Access) -> None:
        key = mix(1, access.ip) & self.key_mask
        self._train(access, key, True)
        self._predict(access, key)

    def on_fill(self, fill: Fill) -> None:
        latency = fill.latency_cycles if fill.latency_cycles < 1 << LATENCY_BITS else 0
        slot = self.awaited.find(fill.line)
        if slot >= 0:
            self.awaited.remove(slot)
            if latency:
                self.timely.search(self.awaited_keys[slot], fill.line, self.awaited_cycles[slot] - latency)
        elif fill.was_prefetch:
            self.latencies[fill.line % CACHE_LINES] = latency

    def _train(self, access: Access, key: int, awaits_misses: bool) -> None:
        if access.hit and not access.first_use:
            return
        if access.hit and not access.late:
            if self.latencies[access.line % CACHE_LINES]:
                self.timely.search(key, access.line, access.cycle - self.latencies[access.line % CACHE_LINES])
        elif awaits_misses:
            slot = self.awaited.insert(access.line)
            self.awaited_keys[slot], self.awaited_cycles[slot] = key, access.cycle
        self.timely.record(key, access.line, access.cycle)

    def _predict(self, access: Access, key: int) -> None:
        timely, entry = self.timely, self.timely.keys.find(key)
        if entry < 0:
            return
        is_early, searches = timely.statuses.minimum(entry * DELTAS, DELTAS) == OFF, timely.searches[entry]
        if is_early and searches < EARLY_SEARCHES:
            return
        sent, occupancy = 0, -1.0
        for slot in range(entry * DELTAS, (entry + 1) * DELTAS):
            status = self._early_status(timely.counts[slot], searches) if is_early else timely.statuses[slot]
            line = access.line + timely.deltas[slot]
            if status == OFF or sent == self.degree or not self._wants(line):
                continue
            if status == FILL and occupancy < 0:
                occupancy = access.machine.mshr_occupancy()
            self._request(access, line, 0 if status == FILL and occupancy < self.busy_mshrs else 1)
            sent += 1

    def _early_status(self, count: int, searches: int) -> int:
        return (
            FILL if count > EARLY_FILL_SHARE * searches else BELOW if count > EARLY_SHARE * searches else OFF
        )

    def _wants(self, line: int) -> bool:
        return True

    def _request(self, access: Access, line: int, levels_down: int) -> None:
        access.prefetch(line, levels_down)
