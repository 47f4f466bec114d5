"""Charges each load with what the machine's counters gained while it ran. It changes no timing."""

import enum

from corewise.jit import Int64s, compiled, component
from corewise.machine.core.pipeline import LoadWatcher, Pipeline
from corewise.machine.core.ticks import TICK_BITS
from corewise.machine.ledger import Ledger, Outcome
from corewise.machine.machine import Machine
from corewise.machine.memory.cache import Cache
from corewise.traces.numbering import Numbering


class Source(enum.IntEnum):
    """What served a load. The caches are in the order of their depth."""

    L1D = 0
    L2 = 1
    LLC = 2
    DRAM = 3
    IN_FLIGHT = 4
    QUEUE = 5


SOURCES, OUTCOMES = len(Source), len(Outcome)
# The counters that are watched. A load's row starts with what it added to each.
DTLB_MISSES, STLB_MISSES, ACCESSES, MERGES, L1D_MISSES, L2_MISSES, LLC_MISSES, FIRST_OUTCOME = range(8)
COUNTERS = FIRST_OUTCOME + OUTCOMES
FIRST_SERVED, FIRST_STALL, ROW_WORDS = (COUNTERS + n * SOURCES for n in range(3))


@component
class LoadProfile(LoadWatcher):
    """Loads are numbered by their place in `ips`, from 1. Number 0 stands for all that is no load."""

    numbers: Numbering
    rows: Int64s
    pipeline: Pipeline
    ledger: Ledger
    l1d: Cache
    l2: Cache
    llc: Cache
    has_l2: bool
    has_llc: bool
    before: Int64s
    gained: Int64s
    charged_tick: int

    def __init__(self, machine: Machine, ips: Int64s) -> None:
        self.numbers, self.rows = Numbering(len(ips)), Int64s((len(ips) + 1) * ROW_WORDS)
        compiled(self.numbers.add_all)(ips)
        self.pipeline, self.ledger, self.l1d = machine.pipeline, machine.ledger, machine.caches["l1d"]
        self.l2, self.llc = machine.caches.get("l2", self.l1d), machine.caches.get("llc", self.l1d)
        self.has_l2, self.has_llc = "l2" in machine.caches, "llc" in machine.caches
        self.before, self.gained = Int64s(COUNTERS), Int64s(COUNTERS)

    def number_of(self, ip: int) -> int:
        return self.numbers.get(ip) + 1

    def before_load(self, ip: int) -> None:
        self.ledger.cause = self.number_of(ip)
        self._read_counters(self.before)

    def after_load(self, executed: int, done: int) -> None:
        row, self.ledger.cause = self.ledger.cause * ROW_WORDS, 0
        self._read_counters(self.gained)
        for counter in range(COUNTERS):
            self.gained[counter] -= self.before[counter]
            self.rows[row + counter] += self.gained[counter]
        source = self._source()
        self.rows[row + FIRST_SERVED + source] += 1
        self.rows[row + FIRST_STALL + source] += self._stall_ticks(executed, done)

    def _stall_ticks(self, executed: int, done: int) -> int:
        """How much later it retires than if its data had been there as it executed."""
        pipeline = self.pipeline
        in_turn = pipeline.retire_tick + pipeline.retire_step
        start = max(in_turn, executed + pipeline.execute_cycles + 1 << TICK_BITS, self.charged_tick)
        # Two loads of one instruction wait together.
        self.charged_tick = max(start, done + 1 << TICK_BITS)
        return self.charged_tick - start

    def _source(self) -> int:
        gained = self.gained
        if gained[ACCESSES] == 0:
            return Source.QUEUE
        if gained[MERGES]:
            return Source.IN_FLIGHT
        if gained[L1D_MISSES] == 0:
            return Source.L1D
        if self.has_l2 and gained[L2_MISSES] == 0:
            return Source.L2
        return Source.LLC if self.has_llc and gained[LLC_MISSES] == 0 else Source.DRAM

    def _read_counters(self, into: Int64s) -> None:
        l1d, l2, llc, dtlb = self.l1d, self.l2, self.llc, self.pipeline.load_store.dtlb
        into[DTLB_MISSES], into[STLB_MISSES] = dtlb.misses, dtlb.shared.misses
        into[ACCESSES], into[MERGES] = l1d.accesses, l1d.merges + l2.merges + llc.merges
        into[L1D_MISSES], into[L2_MISSES], into[LLC_MISSES] = l1d.misses, l2.misses, llc.misses
        for outcome in range(OUTCOMES):
            into[FIRST_OUTCOME + outcome] = self.ledger.outcomes[outcome]
