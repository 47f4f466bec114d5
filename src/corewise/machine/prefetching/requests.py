"""A prefetcher's way into the machine: its queue, its translations and its view of the cache."""

from corewise.jit import component, inline
from corewise.machine.bookings import Slots
from corewise.machine.ledger import FATES, Fate
from corewise.machine.memory.cache import HOP_CYCLES, Cache
from corewise.machine.memory.dram import Dram
from corewise.machine.memory.frames import Frames
from corewise.machine.memory.level import ADDRESS_MASK, LINE_BITS, PAGE_LINE_BITS
from corewise.machine.memory.tlb import SharedTlb
from corewise.machine.prefetcher import MachineView
from corewise.machine.prefetching.arrivals import REPLY, Arrivals
from corewise.machine.prefetching.contents import RECENT_LOADS, Contents
from corewise.traces.trace import LINE_BYTES, WORD_BYTES, Part

# A prefetcher hands over one request a cycle, and at most this many for one event.
MOST_REQUESTS = 64
LINE_MASK = ADDRESS_MASK >> LINE_BITS
# The details of a reply, in one word.
REDUNDANT, FROM_MEMORY, LEVELS_SHIFT = 1, 2, 2


@component
class Requests(MachineView):
    """`known` is when the latest datum that the prefetcher has been shown came to exist.

    An address counts, since it may be a loaded value. No event's `clock` is before that and no request
    leaves before its event, so although instructions come in program order, none can use the future.
    """

    issuer: int
    is_virtual: bool
    caches_below: int
    cache: Cache
    next_cache: Cache
    last_cache: Cache
    queue: Slots
    translating: Slots
    stlb: SharedTlb
    frames: Frames
    dram: Dram
    contents: Contents
    arrivals: Arrivals
    wants_replies: bool
    reads_values: bool
    reads_memory: bool
    remembers: bool  # One that cannot, such as next-line, knows only the current event.
    known: int
    # Of the current event.
    clock: int
    translated_page: int
    next_turn: int
    requested: int
    shadows: int

    def __init__(
        self,
        issuer: int,
        is_virtual: bool,
        parts: frozenset[Part],
        caches: list[Cache],
        queue: Slots,
        stlb: SharedTlb,
        dram: Dram,
        contents: Contents,
    ) -> None:
        self.issuer, self.is_virtual = issuer, is_virtual
        self.reads_values, self.reads_memory = "values" in parts, "memory" in parts
        self.cache, self.caches_below = caches[0], len(caches) - 1
        self.next_cache, self.last_cache = caches[:2][-1], caches[-1]
        self.arrivals = Arrivals()
        self.queue, self.translating = queue, Slots(self.cache.mshrs.capacity)
        self.stlb, self.frames, self.dram, self.contents = stlb, stlb.walker.frames, dram, contents

    @inline
    def begin_event(self, cycle: int, known: int, virtual_line: int) -> int:
        self.known = max(self.known * self.remembers, known)
        self.clock = max(self.known, cycle)
        self.translated_page, self.next_turn = virtual_line >> PAGE_LINE_BITS, self.clock + 1
        return self.clock

    def request(self, line: int, levels_down: int) -> bool:
        self.requested += 1
        line &= LINE_MASK
        cycle = asked = self.next_turn
        if cycle > self.clock + MOST_REQUESTS:
            return self._drop(line)
        self.next_turn = cycle + 1
        if self.is_virtual and line >> PAGE_LINE_BITS != self.translated_page:
            if self.translating.is_full(cycle):
                return self._drop(line)
            translated = self.stlb.translate(line >> PAGE_LINE_BITS, cycle + HOP_CYCLES, False) + HOP_CYCLES
            self.translating.book(cycle, translated)
            cycle = translated
        if self.queue.capacity == 0 or self.queue.is_full(cycle):
            return self._drop(line)
        levels_down = max(0, min(levels_down, self.caches_below))
        physical, reads, redundant = self._physical(line), self.dram.reads, self._redundant()
        waited = self.cache.prefetch(physical, cycle, self.issuer, levels_down, True)
        self.queue.book(cycle, cycle + waited + 1)
        if self.wants_replies:
            done = self._arrival(physical, levels_down, cycle + waited)
            found = (self._redundant() > redundant) * REDUNDANT | (self.dram.reads > reads) * FROM_MEMORY
            self.arrivals.push(done, REPLY, line, done - asked, levels_down << LEVELS_SHIFT | found)
        return True

    def note_shadow(self, line: int) -> None:
        self.shadows += 1
        self.cache.ledger.note_unsent(self._physical(line))

    def mshr_occupancy(self) -> float:
        return self.cache.mshrs.occupancy(self.clock)

    def queue_occupancy(self) -> float:
        return self.queue.occupancy(self.clock)

    def dram_utilisation(self) -> float:
        return self.dram.utilisation(self.clock)

    def is_resident(self, line: int) -> bool:
        slot = self.cache.tags.find(self._physical(line))
        return slot >= 0 and self.cache.tags.arrives[slot] <= self.clock

    def latest_value(self) -> int:
        """Of the youngest earlier load whose data have reached the core."""
        contents = self.contents
        for load in range(contents.loads - 1, contents.loads - 1 - RECENT_LOADS * self.reads_values, -1):
            if contents.arrivals[load] <= self.clock:
                self.known = max(self.known, contents.arrivals[load])
                return contents.loaded[load]
        return 0

    def read(self, byte_address: int, size: int) -> int:
        """Zero unless the bytes lie in one resident line, with no store to it still to come."""
        line, offset = byte_address >> LINE_BITS & LINE_MASK, byte_address % LINE_BYTES
        fits = 0 < size <= WORD_BYTES and offset + size <= LINE_BYTES
        if not (self.reads_memory and fits and self.is_resident(line)):
            return 0
        virtual = line if self.is_virtual else self.frames.virtual(line)
        if self.contents.last_written(virtual) > self.clock:
            return 0
        self.known = self.clock
        return self.contents.read(virtual << LINE_BITS | offset, size)

    @inline
    def _redundant(self) -> int:
        return self.cache.ledger.fates[self.issuer * FATES + Fate.REDUNDANT]

    def _arrival(self, line: int, levels_down: int, cycle: int) -> int:
        """When the line is in the first cache on the request's way that has it."""
        for level in range(levels_down + 1):
            cache = self.cache if level == 0 else self.next_cache if level == 1 else self.last_cache
            cycle += cache.lookup_cycles
            slot = cache.tags.find(line)
            if slot >= 0:
                return max(cycle, cache.tags.arrives[slot])
        return cycle

    def _drop(self, line: int) -> bool:
        self.cache.ledger.settle(self.issuer, Fate.DROPPED)
        self.cache.ledger.note_unsent(self._physical(line))
        return False

    def _physical(self, line: int) -> int:
        return self.frames.physical(line & LINE_MASK) if self.is_virtual else line & LINE_MASK
