"""Translation: a first-level TLB for code and one for data, then a shared one, then the walker."""

from corewise.jit import Int64s, component, inline, out_of_line
from corewise.machine.bookings import Slots
from corewise.machine.config import TlbConfig
from corewise.machine.memory.cache import HOP_CYCLES
from corewise.machine.memory.frames import LINE_IN_PAGE
from corewise.machine.memory.level import PAGE_LINE_BITS
from corewise.machine.memory.walker import Walker
from corewise.machine.tags import TimedTags


@component
class Tlb:
    tags: TimedTags
    mshrs: Slots
    lookup_cycles: int
    fill_cycles: int
    misses: int

    def __init__(self, config: TlbConfig) -> None:
        self.tags, self.mshrs = TimedTags(config.sets, config.ways), Slots(config.mshrs)
        self.lookup_cycles, self.fill_cycles = config.lookup_cycles, config.fill_cycles

    def fill(self, page: int, requested: int, sent: int, arrives: int) -> int:
        self.mshrs.book(sent, arrives)
        slot = self.tags.insert(page)
        self.tags.requested[slot], self.tags.arrives[slot] = requested, arrives
        return slot


@component
class SharedTlb(Tlb):
    walker: Walker

    def __init__(self, config: TlbConfig, walker: Walker) -> None:
        self.walker = walker
        super().__init__(config)

    def translate(self, page: int, cycle: int, demand: bool) -> int:
        self.tags.expect(page)
        self.walker.expect(page)
        checked = cycle + self.lookup_cycles
        slot = self.tags.find(page)
        if slot >= 0:
            self.tags.touch(slot)
            return self.tags.arrival_for(slot, checked) if demand else max(checked, self.tags.arrives[slot])
        self.misses += demand
        sent = self.mshrs.first_free(checked)
        arrives = self.walker.walk(page, sent + HOP_CYCLES, demand) + self.fill_cycles
        # Left out of the TLB, a page that only a prefetch has touched still costs its first demand in full.
        if self.walker.page_is_mapped:
            self.fill(page, checked, sent, arrives)
        return arrives


@component
class FirstTlb(Tlb):
    """A hit is hidden behind the cache's look-up."""

    shared: SharedTlb
    first_lines: Int64s
    is_perfect: bool

    def __init__(self, config: TlbConfig, shared: SharedTlb) -> None:
        self.shared, self.first_lines = shared, Int64s(config.sets * config.ways)
        super().__init__(config)

    @inline
    def translate(self, line: int, cycle: int) -> tuple[int, int]:
        """The physical line, and when it is known."""
        slot = self.tags.find_likely(line >> PAGE_LINE_BITS)
        if slot < 0:
            slot = self._miss(line >> PAGE_LINE_BITS, cycle)
        self.tags.touch(slot)
        known = cycle if self.tags.arrives[slot] <= cycle else self.tags.arrival_for(slot, cycle)
        return self.first_lines[slot] | line & LINE_IN_PAGE, known

    @out_of_line
    def _miss(self, page: int, cycle: int) -> int:
        self.misses += 1
        sent = arrives = cycle
        if not self.is_perfect:
            sent = self.mshrs.first_free(cycle + self.lookup_cycles)
            arrives = self.shared.translate(page, sent + HOP_CYCLES, True) + self.fill_cycles + HOP_CYCLES
        slot = self.fill(page, cycle, sent, arrives)
        self.first_lines[slot] = self.shared.walker.frames.physical(page << PAGE_LINE_BITS)
        return slot
