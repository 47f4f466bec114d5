"""The page walker, with page tables laid out as ChampSim lays them out.

There, each table entry is given a frame of its own, and a hit in a walk cache still reads
that cache's own level. So a walk reads at least two lines, which neighbouring pages do not share.
"""

from corewise.jit import Int64s, component
from corewise.machine.config import PagingConfig
from corewise.machine.memory.cache import HOP_CYCLES, Cache
from corewise.machine.memory.frames import LINE_IN_PAGE, Frames
from corewise.machine.memory.level import PAGE_LINE_BITS, WALK
from corewise.machine.tags import Tags
from corewise.traces.numbering import Numbering

TOP_LEVEL = 4
INDEX_BITS = 9
ENTRIES_PER_LINE = 8
# Above every line that a program can address.
FIRST_TABLE_LINE = 1 << 51


@component
class WalkCache:
    """For a region of pages, the table entry that its latest walk passed through."""

    tags: Tags
    entries: Int64s

    def __init__(self, sets: int, ways: int) -> None:
        self.tags, self.entries = Tags(sets, ways), Int64s(sets * ways)

    def get(self, region: int) -> int:
        slot = self.tags.find(region)
        return self.entries[slot] if slot >= 0 else -1

    def put(self, region: int, entry: int) -> None:
        slot = self.tags.find(region)
        if slot < 0:
            slot = self.tags.insert(region)
        self.tags.touch(slot)
        self.entries[slot] = entry


@component
class Walker:
    first_touch_cycles: int
    entries: Numbering
    level_1: WalkCache
    level_2: WalkCache
    level_3: WalkCache
    level_4: WalkCache
    l1d: Cache
    frames: Frames
    page_is_mapped: bool  # Of the latest walk.

    def __init__(self, config: PagingConfig, l1d: Cache, frames: Frames) -> None:
        self.first_touch_cycles, self.entries = config.first_touch_cycles, Numbering()
        caches = (WalkCache(cache.sets, cache.ways) for cache in config.walk_caches)
        self.level_1, self.level_2, self.level_3, self.level_4 = caches
        self.l1d, self.frames = l1d, frames

    def expect(self, page: int) -> None:
        self.entries.expect(_key(page, 1))

    def walk(self, page: int, cycle: int, demand: bool) -> int:
        """A demand pays for each entry that it creates, and for a new page. A prefetch creates nothing."""
        level, entry = 0, -1
        while entry < 0 and level < TOP_LEVEL:
            level += 1
            entry = self._cache(level).get(page >> INDEX_BITS * level)
        cycle = self._read(max(entry, 0), page >> INDEX_BITS * (level - 1), cycle)
        created = False
        while level > 0:
            index = page >> INDEX_BITS * (level - 1)
            entry = self.entries.get(_key(index, level))
            created = entry < 0
            if created and not demand:
                self.page_is_mapped = False
                return cycle
            if created:
                entry = self.entries.add(_key(index, level))
            self._cache(level).put(index >> INDEX_BITS, entry)
            cycle = self._read(entry, index, cycle + created * self.first_touch_cycles)
            level -= 1
        self.page_is_mapped = True
        return cycle + created * self.first_touch_cycles

    def _read(self, entry: int, index: int, cycle: int) -> int:
        line = entry << PAGE_LINE_BITS | index // ENTRIES_PER_LINE & LINE_IN_PAGE
        return (
            self.l1d.read(self.frames.physical(FIRST_TABLE_LINE + line), cycle + HOP_CYCLES, WALK)
            + HOP_CYCLES
        )

    def _cache(self, level: int) -> WalkCache:
        if level <= 2:
            return self.level_1 if level == 1 else self.level_2
        return self.level_3 if level == 3 else self.level_4


def _key(index: int, level: int) -> int:
    return index * (TOP_LEVEL + 1) + level
