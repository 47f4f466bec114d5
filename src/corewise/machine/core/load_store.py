"""The load and store queues, and their path through the data TLB to the L1D."""

from typing import Annotated

from corewise.jit import Ring, component, inline, out_of_line
from corewise.machine.bookings import Blockage, Ports, Slots
from corewise.machine.config import MachineConfig
from corewise.machine.ledger import Ledger, Outcome
from corewise.machine.memory.cache import Cache
from corewise.machine.memory.level import LATE, LINE_BITS, LOAD, MERGED, PREFETCHED, STORE
from corewise.machine.memory.tlb import FirstTlb

ISSUE_CYCLES = 1
RETURN_CYCLES = 2
FORWARDING_SLOTS, WAITING_SLOTS = 1024, 64


@component
class LoadStore:
    load_entries: int
    store_entries: int
    write_entries: int
    load_ports: Ports
    read_queue: Blockage
    untranslated: Slots
    dtlb: FirstTlb
    l1d: Cache
    ledger: Ledger
    loads: int
    loads_done: Ring
    stores: int
    stores_released: Ring
    stores_written: Ring
    last_store_executed: int
    # The latest load of each line, by its low bits.
    waiting_lines: Annotated[Ring, WAITING_SLOTS]
    waiting_since: Annotated[Ring, WAITING_SLOTS]
    waiting_until: Annotated[Ring, WAITING_SLOTS]
    waiting_done: Annotated[Ring, WAITING_SLOTS]
    # The latest store to each address, by hash.
    forward_addresses: Annotated[Ring, FORWARDING_SLOTS]
    forward_executed: Annotated[Ring, FORWARDING_SLOTS]
    forward_released: Annotated[Ring, FORWARDING_SLOTS]

    def __init__(self, config: MachineConfig, dtlb: FirstTlb, l1d: Cache) -> None:
        core = config.core
        self.load_entries, self.store_entries = core.load_queue_entries, core.store_queue_entries
        self.write_entries = core.write_buffer_entries
        self.load_ports, self.untranslated = Ports(core.load_width), Slots(config.l1d.mshrs)
        self.read_queue = Blockage()
        self.dtlb, self.l1d, self.ledger = dtlb, l1d, l1d.ledger
        self.loads_done = Ring(self.load_entries)
        self.stores_released, self.stores_written = Ring(self.store_entries), Ring(self.write_entries)
        self.waiting_lines = Ring(WAITING_SLOTS, fill=-1)
        self.waiting_since, self.waiting_until, self.waiting_done = (Ring(WAITING_SLOTS) for _ in range(3))
        self.forward_addresses = Ring(FORWARDING_SLOTS, fill=-1)
        self.forward_executed, self.forward_released = Ring(FORWARDING_SLOTS), Ring(FORWARDING_SLOTS)

    @inline
    def room_for_loads(self, count: int) -> int:
        return self.loads_done[self.loads + count - 1 - self.load_entries]

    @inline
    def room_for_stores(self, count: int) -> int:
        return self.stores_released[self.stores + count - 1 - self.store_entries]

    @inline
    def load(self, address: int, dispatched: int, executed: int) -> int:
        """Returns when the load completes. It may take a queued store's data, or join a waiting load."""
        self.ledger.accesses += 1
        slot, line, issued = _forwarding_slot(address), address >> LINE_BITS, executed + ISSUE_CYCLES
        if self.forward_addresses[slot] == address and self.forward_released[slot] > dispatched:
            done = max(executed, self.forward_executed[slot]) + 1
        elif (
            self.waiting_until[line] >= issued >= self.waiting_since[line]
            and self.waiting_lines[line] == line
        ):
            done = self.waiting_done[line]
        else:
            admitted = self.load_ports.book(self._unblocked(self.read_queue.passed(issued)))
            self.read_queue.hold(issued, admitted)
            done = self._access(address, admitted, LOAD) + RETURN_CYCLES
            self.waiting_lines[line], self.waiting_done[line] = line, done
            self.waiting_since[line], self.waiting_until[line] = issued, admitted
        self.loads_done[self.loads] = done
        self.loads += 1
        return done

    @inline
    def execute_store(self, executed: int) -> int:
        """Stores execute in order, and complete without the cache."""
        self.last_store_executed = max(self.last_store_executed, executed)
        return self.last_store_executed + 1

    @inline
    def write(self, address: int, retired: int) -> None:
        """A retired store leaves its queue for the write buffer, and that for the L1D, one a cycle."""
        released = max(retired, self.stores_written[self.stores - self.write_entries])
        written = self._unblocked(max(released, self.stores_written[self.stores - 1] + 1))
        self.stores_released[self.stores] = released
        self.stores_written[self.stores] = written
        self.stores += 1
        self.ledger.accesses += 1
        slot = _forwarding_slot(address)
        self.forward_addresses[slot] = address
        self.forward_executed[slot], self.forward_released[slot] = self.last_store_executed, released
        self._access(address, written, STORE)

    @inline
    def _access(self, address: int, cycle: int, kind: int) -> int:
        if self.l1d.observed:
            self.l1d.ports.book(cycle)  # Demands go first, so only prefetches wait for these.
        line, translated = self.dtlb.translate(address >> LINE_BITS, cycle)
        if translated > cycle:
            translated = self._wait_for_translation(cycle, translated)
        ready = self.l1d.first_level_access(line, translated, kind)
        if self.l1d.found > MERGED:
            self._count_event(line, self.l1d.found)
        return ready

    @out_of_line
    def _wait_for_translation(self, cycle: int, translated: int) -> int:
        """Only so many accesses can step aside; the next holds up the L1D."""
        lookup = self.l1d.lookup_cycles
        aside = self.l1d.blockage.wait_for(self.untranslated, cycle + lookup)
        self.untranslated.book(aside, translated + lookup)
        return max(aside - lookup, translated)

    @inline
    def _unblocked(self, cycle: int) -> int:
        return self.l1d.blockage.passed(cycle + self.l1d.lookup_cycles) - self.l1d.lookup_cycles

    @out_of_line
    def _count_event(self, line: int, found: int) -> None:
        ledger = self.ledger
        ledger.events += 1
        if found == PREFETCHED:
            ledger.outcomes[Outcome.HIT_PREFETCHED] += 1
        else:
            ledger.outcomes[Outcome.SHORTER_WAIT if found == LATE else ledger.outcome_of_miss(line)] += 1


@inline
def _forwarding_slot(address: int) -> int:
    return address >> 2 ^ address >> 12 ^ address << 8
