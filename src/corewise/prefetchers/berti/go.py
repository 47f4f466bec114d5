from typing import ClassVar

from corewise.jit import Ints, component
from corewise.learning.hashing import mix
from corewise.machine.prefetcher import Access, Eviction, Presets
from corewise.prefetchers.berti.deltas import BELOW, DELTAS, FILL, OFF, TimelyDeltas
from corewise.prefetchers.berti.original import Berti
from corewise.prefetchers.parts.limits import Degree, Entries, Fraction
from corewise.prefetchers.parts.pages import PAGE_LINES, offset_of, page_of
from corewise.prefetchers.parts.table import Table

KEY_BITS = 16
PATH_LOADS, PATH_SHIFT = 5, 6
EARLY_FILL_COUNT, EARLY_COUNT = 14, 12


@component
class BertiGo(Berti):
    """The L1D prefetcher of BertiGO, which won the fourth championship (2026).

    It is a larger Berti with two additions. A hash of the last five loads is a second key. And a bitmap
    for each page filters out the lines that have been used or requested, and not evicted since, which
    leaves the queue and the ports to new ones. The entry's L2 prefetcher is `pythia:preset=bertigo`.
    Departures: Berti's, and the filter is 16-way with LRU, not fully associative.
    """

    presets: ClassVar[Presets] = {}

    path: int
    pages: Table
    present: Ints

    def __init__(
        self,
        history_sets: Entries = 48,
        history_ways: Degree = 32,
        entries: Entries = 64,
        filter_entries: Entries = 1360,
        busy_mshrs: Fraction = 0.7,
    ) -> None:
        timely = TimelyDeltas(history_sets, history_ways, entries, KEY_BITS, history_ways, counts=(10, 6, 4))
        self._build(timely, DELTAS, busy_mshrs)
        self.pages, self.present = Table(filter_entries, 16, tag_bits=24), Ints(filter_entries, PAGE_LINES)

    def on_access(self, access: Access) -> None:
        self._mark(access.line)
        key = mix(1, access.ip) & self.key_mask
        self.path = (self.path << PATH_SHIFT ^ key % (1 << PATH_SHIFT)) % (1 << PATH_LOADS * PATH_SHIFT)
        path_key = mix(key, self.path) & self.key_mask
        self._train(access, key, True)
        # An MSHR has room for one key, so a path learns only from prefetched lines.
        self._train(access, path_key, False)
        self._predict(access, key)
        self._predict(access, path_key)

    def on_evict(self, eviction: Eviction) -> None:
        slot = self.pages.find(page_of(eviction.line))
        if slot >= 0:
            self.present[slot] &= ~(1 << offset_of(eviction.line))
            if self.present[slot] == 0:
                self.pages.remove(slot)

    def _early_status(self, count: int, searches: int) -> int:
        return FILL if count > EARLY_FILL_COUNT else BELOW if count > EARLY_COUNT else OFF

    def _wants(self, line: int) -> bool:
        slot = self.pages.find(page_of(line))
        return slot < 0 or self.present[slot] >> offset_of(line) & 1 == 0

    def _request(self, access: Access, line: int, levels_down: int) -> None:
        if access.prefetch(line, levels_down):
            self._mark(line)

    def _mark(self, line: int) -> None:
        slot = self.pages.use(page_of(line))
        if slot < 0:
            slot = self.pages.insert(page_of(line))
            self.present[slot] = 0
        self.present[slot] |= 1 << offset_of(line)
