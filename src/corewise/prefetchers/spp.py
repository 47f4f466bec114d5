from corewise.jit import Ints, component
from corewise.learning.hashing import hash_into, mix
from corewise.machine.memory.level import PAGE_LINE_BITS
from corewise.machine.prefetcher import Access, Eviction, Placement, Prefetcher
from corewise.prefetchers.parts.limits import Entries, Fraction
from corewise.prefetchers.parts.pages import (
    DELTA_BITS,
    PAGE_LINES,
    offset_of,
    page_of,
    same_page,
    signed_with,
)
from corewise.prefetchers.parts.table import Table

SIGNATURE_BITS, SIGNATURE_SHIFT = 12, 3
DELTAS, COUNT_BITS = 4, 4
CROSSINGS = 8
FILTER_TAG_BITS, MOST_ISSUED = 6, 1023
ABSENT, PREFETCHED, USED = range(3)


def extended(signature: int, delta: int) -> int:
    return signed_with(signature, delta, SIGNATURE_SHIFT, SIGNATURE_BITS)


@component
class PrefetchFilter:
    """The lines that were prefetched into this cache, and the share of them that was used."""

    tags: Ints
    states: Ints
    issued: int
    useful: int

    def __init__(self, entries: int) -> None:
        self.tags, self.states = Ints(entries, FILTER_TAG_BITS, signed=False), Ints(entries, 2, signed=False)

    def accuracy(self) -> float:
        return min(self.useful / self.issued, 1.0) if self.issued else 0.0

    def state(self, line: int) -> int:
        slot = hash_into(line, len(self.tags))
        return self.states[slot] if self.tags[slot] == self._tag(line) else ABSENT

    def add(self, line: int) -> None:
        self._set(line, PREFETCHED)
        self.issued += 1
        if self.issued > MOST_ISSUED:
            self.issued, self.useful = self.issued // 2, self.useful // 2

    def use(self, line: int) -> None:
        if self.state(line) == PREFETCHED:
            self._set(line, USED)
            self.useful += 1

    def evict(self, line: int) -> None:
        if self.state(line) == PREFETCHED:
            self.useful = max(self.useful - 1, 0)
        if self.state(line) != ABSENT:
            self._set(line, ABSENT)

    def _set(self, line: int, state: int) -> None:
        slot = hash_into(line, len(self.tags))
        self.tags[slot], self.states[slot] = self._tag(line), state

    def _tag(self, line: int) -> int:
        return mix(1, line) & (1 << FILTER_TAG_BITS) - 1


@component
class Spp(Prefetcher):
    """The signature path prefetcher (Kim, Pugsley, Gratz, Reddy, Wilkerson and Chishti, 2016).

    A page's signature hashes its last deltas, and a pattern table counts the deltas that followed each
    signature. The likeliest is followed again and again. The path's confidence is the product of each
    step's share and the measured accuracy: lines above `fill_threshold` come into this cache, and those
    above `threshold` into the next. A path that leaves its page gives the next page its first signature.
    Departures: the table of pages is 16-way, not fully associative; a path ends with its page; and a
    request that the cache drops may be made again.
    """

    placement = Placement("l2", "physical")

    threshold: float
    fill_threshold: float
    pages: Table
    last_offsets: Ints
    signatures: Ints
    totals: Ints
    deltas: Ints
    counts: Ints
    filter: PrefetchFilter
    crossing_offsets: Ints
    crossing_signatures: Ints
    crossing_percents: Ints

    def __init__(
        self,
        page_entries: Entries = 256,
        pattern_entries: Entries = 512,
        filter_entries: Entries = 1024,
        threshold: Fraction = 0.25,
        fill_threshold: Fraction = 0.9,
    ) -> None:
        self.threshold, self.fill_threshold = threshold, fill_threshold
        self.pages = Table(page_entries, ways=16, tag_bits=16)
        self.last_offsets = Ints(page_entries, PAGE_LINE_BITS, signed=False)
        self.signatures = Ints(page_entries, SIGNATURE_BITS, signed=False)
        self.totals = Ints(pattern_entries, COUNT_BITS, signed=False)
        self.deltas = Ints(pattern_entries * DELTAS, DELTA_BITS)
        self.counts = Ints(pattern_entries * DELTAS, COUNT_BITS, signed=False)
        self.filter = PrefetchFilter(filter_entries)
        self.crossing_offsets = Ints(CROSSINGS, PAGE_LINE_BITS, signed=False)
        self.crossing_signatures = Ints(CROSSINGS, SIGNATURE_BITS, signed=False)
        self.crossing_percents = Ints(CROSSINGS, 7, signed=False)

    def on_access(self, access: Access) -> None:
        self.filter.use(access.line)
        slot, offset = self.pages.use(page_of(access.line)), offset_of(access.line)
        if slot < 0:
            slot = self.pages.insert(page_of(access.line))
            crossing = self.crossing_offsets.find(offset, 0, CROSSINGS)
            self.signatures[slot] = self.crossing_signatures[crossing] if crossing >= 0 else 0
        elif offset == self.last_offsets[slot]:
            return
        else:
            delta = offset - self.last_offsets[slot]
            if self.signatures[slot]:
                self._count(self.signatures[slot], delta)
            self.signatures[slot] = extended(self.signatures[slot], delta)
        self.last_offsets[slot] = offset
        self._look_ahead(access, self.signatures[slot])

    def on_evict(self, eviction: Eviction) -> None:
        self.filter.evict(eviction.line)

    def _count(self, signature: int, delta: int) -> None:
        row = hash_into(signature, len(self.totals))
        first = row * DELTAS
        slot = self.deltas.find(delta, first, DELTAS)
        if slot < 0:
            slot = self.counts.find(self.counts.minimum(first, DELTAS), first, DELTAS)
            self.deltas[slot], self.counts[slot] = delta, 0
        else:
            self.counts[slot] += 1
        if self.totals[row] == (1 << COUNT_BITS) - 1:
            self.totals[row] //= 2
            for each in range(first, first + DELTAS):
                self.counts[each] //= 2
        self.totals[row] += 1

    def _look_ahead(self, access: Access, signature: int) -> None:
        line, path_confidence = access.line, 1.0
        for _ in range(PAGE_LINES):
            row = hash_into(signature, len(self.totals))
            best_delta, best_confidence = 0, 0.0
            for slot in range(row * DELTAS, (row + 1) * DELTAS):
                confidence = path_confidence * self.counts[slot] / max(self.totals[row], 1)
                if self.counts[slot] and confidence >= self.threshold:
                    delta = self.deltas[slot]
                    if same_page(line + delta, access.line):
                        self._request(access, line + delta, confidence)
                    else:
                        self._note_crossing(offset_of(line + delta), extended(signature, delta), confidence)
                    if confidence > best_confidence:
                        best_delta, best_confidence = delta, confidence
            line, signature = line + best_delta, extended(signature, best_delta)
            if best_delta == 0 or not same_page(line, access.line):
                return
            path_confidence = best_confidence * self.filter.accuracy()

    def _request(self, access: Access, line: int, confidence: float) -> None:
        if self.filter.state(line) != ABSENT:
            return
        if confidence < self.fill_threshold:
            access.prefetch(line, 1)
        elif access.prefetch(line):
            self.filter.add(line)

    def _note_crossing(self, offset: int, signature: int, confidence: float) -> None:
        slot = self.crossing_offsets.find(offset, 0, CROSSINGS)
        if slot < 0:
            slot = self.crossing_percents.find(self.crossing_percents.minimum(0, CROSSINGS), 0, CROSSINGS)
        self.crossing_offsets[slot], self.crossing_signatures[slot] = offset, signature
        self.crossing_percents[slot] = int(100 * confidence)
