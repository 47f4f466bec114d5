from typing import ClassVar

from corewise.jit import Ints, component, inline
from corewise.learning.hashing import hash_into, mix
from corewise.machine.prefetcher import Access, Eviction, Prefetcher, Presets
from corewise.prefetchers.parts.limits import Entries, Fraction
from corewise.prefetchers.parts.table import Table

WAYS = 16
OFFSET_BITS, IP_BITS, REGION_BITS = 5, 16, 11
REGION_LINES = 1 << OFFSET_BITS
# From the top, an event is some of a region's number, an instruction and an offset. The last two are short.
SHORT_BITS = IP_BITS + OFFSET_BITS
EVENT_BITS = REGION_BITS + SHORT_BITS
SHORT_TAG_BITS = 11


@component
class History(Table):
    """The short event picks the set, so that one look-up finds the matches of both."""

    def __init__(self, entries: int) -> None:
        super().__init__(entries, WAYS, SHORT_TAG_BITS + REGION_BITS)

    def short_matches(self, event: int) -> tuple[int, int]:
        """The set's first slot, and a bit for each of its ways that has the same short event."""
        first, tag, ways = self._first_slot(event), self._tag(event), 0
        for way in range(WAYS):
            if self.tags[first + way] >> REGION_BITS == tag >> REGION_BITS:
                ways |= 1 << way
        return first, ways

    @inline
    def _first_slot(self, key: int) -> int:
        return hash_into(key & (1 << SHORT_BITS) - 1, self.sets) * WAYS

    @inline
    def _tag(self, key: int) -> int:
        short_tag = mix(2, key & (1 << SHORT_BITS) - 1) << REGION_BITS
        return (short_tag | key >> SHORT_BITS) & self.tag_mask | self.tag_mask + 1


@component
class Bingo(Prefetcher):
    """Bingo (Bakhshalipour, Shakerinava, Lotfi-Kamran and Sarbazi-Azad, 2019).

    As in SMS, a 2 KiB region's footprint runs from its first access until a line of it is evicted. It is
    stored under that access's instruction and address. If both recur it is replayed; otherwise the
    footprints with the same instruction and offset vote. Lines with `fill_share` of the votes come into
    this cache, and those with `share` into the next. They are sent as the region is used, nearest first.
    This is the authors' version for the L1D, from the third championship, with the paper's 16K footprints.
    It keeps one MSHR free, for which it must be told the sizes: `mshrs` and `queue_entries`.
    """

    presets: ClassVar[Presets] = {"tuned": {"stores": True}}

    share: float
    fill_share: float
    mshrs: int
    queue_entries: int
    filter: Table
    filter_events: Ints
    accumulation: Table
    accumulation_events: Ints
    accumulated: Ints
    history: History
    footprints: Ints
    streams: Table
    unsent: Ints
    for_this_cache: Ints

    def __init__(
        self,
        filter_entries: Entries = 64,
        accumulation_entries: Entries = 128,
        history_entries: Entries = 16384,
        stream_entries: Entries = 128,
        share: Fraction = 0.25,
        fill_share: Fraction = 0.75,
        mshrs: Entries = 16,
        queue_entries: Entries = 8,
    ) -> None:
        self.share, self.fill_share, self.mshrs, self.queue_entries = share, fill_share, mshrs, queue_entries
        self.filter = Table(filter_entries, WAYS, tag_bits=24)
        self.filter_events = Ints(filter_entries, EVENT_BITS, signed=False)
        self.accumulation = Table(accumulation_entries, WAYS, tag_bits=24)
        self.accumulation_events = Ints(accumulation_entries, EVENT_BITS, signed=False)
        self.accumulated = Ints(accumulation_entries, REGION_LINES, signed=False)
        self.history = History(history_entries)
        self.footprints = Ints(history_entries, REGION_LINES, signed=False)
        self.streams = Table(stream_entries, WAYS, tag_bits=24)
        self.unsent = Ints(stream_entries, REGION_LINES, signed=False)
        self.for_this_cache = Ints(stream_entries, REGION_LINES, signed=False)

    def on_access(self, access: Access) -> None:
        if access.is_prefetch:
            return
        region, offset = access.line >> OFFSET_BITS, access.line % REGION_LINES
        self._record(region, offset, access.ip)
        stream = self.streams.use(region)
        if stream >= 0:
            self._send(access, stream, offset)

    def on_evict(self, eviction: Eviction) -> None:
        waiting = self.filter.find(eviction.line >> OFFSET_BITS)
        if waiting >= 0:
            self.filter.remove(waiting)
        else:
            self._store(self.accumulation.find(eviction.line >> OFFSET_BITS))

    def _record(self, region: int, offset: int, ip: int) -> None:
        slot = self.accumulation.use(region)
        if slot >= 0:
            self.accumulated[slot] |= 1 << offset
            return
        waiting = self.filter.use(region)
        if waiting < 0:
            waiting = self.filter.insert(region)
            self.filter_events[waiting] = (region << IP_BITS | ip % (1 << IP_BITS)) << OFFSET_BITS | offset
            self._predict(region, self.filter_events[waiting])
        elif offset != self.filter_events[waiting] % REGION_LINES:
            self._store(self.accumulation.victim(region))
            slot, event = self.accumulation.insert(region), self.filter_events[waiting]
            self.accumulation_events[slot] = event
            self.accumulated[slot] = 1 << event % REGION_LINES | 1 << offset
            self.filter.remove(waiting)

    def _store(self, slot: int) -> None:
        if slot >= 0 and self.accumulation.is_valid(slot):
            stored = self.history.use_or_insert(self.accumulation_events[slot])
            self.footprints[stored] = self.accumulated[slot]
            self.accumulation.remove(slot)

    def _predict(self, region: int, event: int) -> None:
        slot = self.history.use(event)
        likely, sure = (self.footprints[slot], self.footprints[slot]) if slot >= 0 else self._vote(event)
        if likely | sure:
            stream = self.streams.use_or_insert(region)
            self.unsent[stream], self.for_this_cache[stream] = likely | sure, sure

    def _vote(self, event: int) -> tuple[int, int]:
        first, ways = self.history.short_matches(event)
        voters = likely = sure = 0
        for way in range(WAYS):
            voters += ways >> way & 1
        for offset in range(REGION_LINES if voters else 0):
            votes = 0
            for way in range(WAYS):
                votes += ways >> way & self.footprints[first + way] >> offset & 1
            likely |= (votes >= self.share * voters) << offset
            sure |= (votes >= self.fill_share * voters) << offset
        return likely, sure

    def _send(self, access: Access, stream: int, offset: int) -> None:
        unsent = self.unsent[stream] & ~(1 << offset)
        queued = round(access.machine.queue_occupancy() * self.queue_entries)
        free_mshrs = round((1 - access.machine.mshr_occupancy()) * self.mshrs)
        room = min(free_mshrs - 1, self.queue_entries) - queued
        for turn in range(2, 2 * REGION_LINES):
            if room <= 0 or unsent == 0:
                break
            other = offset + turn // 2 * (-1 if turn % 2 else 1)
            if 0 <= other < REGION_LINES and unsent >> other & 1:
                levels_down = 1 - (self.for_this_cache[stream] >> other & 1)
                if not access.prefetch(access.line - offset + other, levels_down):
                    break
                unsent, room = unsent ^ 1 << other, room - 1
        self.unsent[stream] = unsent
        if unsent == 0:
            self.streams.remove(stream)
