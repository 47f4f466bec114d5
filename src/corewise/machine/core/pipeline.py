"""The loop over the instructions: when each is dispatched, renamed, executed, done and retired."""

from typing import Annotated

from corewise.jit import Bytes, Int32s, Int64s, Ring, component, inline, interface, out_of_line
from corewise.machine.bookings import Ports
from corewise.machine.config import CoreConfig
from corewise.machine.core.front_end import WINDOW_BITS, FrontEnd
from corewise.machine.core.load_store import LoadStore
from corewise.machine.core.operations import (
    NOWHERE,
    decoded,
    destination_at,
    is_taken,
    kind_of,
    loads_of,
    source_at,
    stores_of,
    writes_of,
)
from corewise.machine.core.targets import NO_TARGET
from corewise.machine.core.ticks import TICK_BITS, step_of
from corewise.machine.memory.level import ADDRESS_MASK, Nobody, Observer
from corewise.machine.moment import Moment
from corewise.machine.prefetching.contents import Contents
from corewise.traces.numbering import Numbering
from corewise.traces.trace import INSTRUCTION_WORDS, IP, REGISTERS, SHAPE, Batch

MOST_WRITES = 4
# ChampSim stops renaming when the widest instruction would not fit, which on average strands two.
STRANDED_REGISTERS = 2
ACCESSES_AHEAD = 16


@interface
class LoadWatcher:
    def before_load(self, ip: int) -> None:
        pass

    def after_load(self, executed: int, done: int) -> None:
        pass


@component
class NoWatcher(LoadWatcher):
    def __init__(self) -> None:
        pass


@interface
class Runnable:
    """Lets other compiled code run a pipeline without compiling it again."""

    def run(self, stop: int) -> None:
        raise NotImplementedError


@component
class Pipeline(Runnable):
    dispatch_step: int
    retire_step: int
    rob_entries: int
    fetch_reach: int
    execute_cycles: int
    front_end: FrontEnd
    execute_ports: Ports
    load_store: LoadStore
    page_table: Numbering
    # For prefetchers, and for a profile.
    watched: bool
    profiled: bool
    profile: LoadWatcher
    moment: Moment
    value_observer: Observer
    contents: Contents
    # The batch.
    table: Int64s
    operations: Int64s
    destinations: Int64s
    entries: Int32s
    addresses: Int64s
    position: int
    access: int
    # Each architectural register that is in use keeps a physical one; the rest are for renaming.
    register_in_use: Bytes
    registers: int
    spare_registers: int
    register_ready: Annotated[Ring, NOWHERE + 1]
    writes: int
    writes_retired: Ring
    instructions: int
    retired: Ring
    fetch_tick: int
    dispatch_tick: int
    renamed: int
    retire_tick: int
    # The previous instruction. A branch is judged when the next one shows where it went.
    last_ip: int
    last_operation: int
    last_done: int

    def __init__(
        self, config: CoreConfig, front_end: FrontEnd, load_store: LoadStore, contents: Contents
    ) -> None:
        self.dispatch_step, self.retire_step = step_of(config.dispatch_width), step_of(config.retire_width)
        self.rob_entries, self.fetch_reach = config.rob_entries, config.rob_entries + config.front_end_entries
        self.execute_cycles, self.execute_ports = config.execute_cycles, Ports(config.execute_width)
        self.front_end, self.load_store = front_end, load_store
        self.page_table = load_store.dtlb.shared.walker.entries
        self.moment, self.value_observer, self.contents = front_end.moment, Nobody(), contents
        self.profile = NoWatcher()
        self.table = self.operations = self.destinations = self.addresses = Int64s(0)
        self.entries = Int32s(0)
        self.register_in_use = Bytes(256)
        self.registers = self.spare_registers = config.registers - STRANDED_REGISTERS
        self.register_ready, self.writes_retired = Ring(NOWHERE + 1), Ring(config.registers + MOST_WRITES)
        self.retired = Ring(self.fetch_reach)

    def start(self, batch: Batch) -> None:
        self.table = Int64s.over(batch.table.view("i8"))
        self.operations, self.destinations = Int64s(len(batch.table)), Int64s(len(batch.table))
        self.entries, self.addresses = Int32s.over(batch.entries), Int64s.over(batch.columns["address"])
        self.position = self.access = 0

    def forget_registers(self) -> None:
        """Registers that only the warm-up used give their physical ones back, as in ChampSim."""
        self.register_in_use.values[:] = self.operations.values[:] = 0
        self.spare_registers = self.registers

    def idle_until(self, tick: int) -> None:
        self.fetch_tick, self.dispatch_tick = max(self.fetch_tick, tick), max(self.dispatch_tick, tick)
        self.retire_tick = max(self.retire_tick, tick)

    def run(self, stop: int) -> None:
        """Simulate the batch up to position `stop`, or until the page table has to grow."""
        while self.position < stop and not self.page_table.crowded:
            row = self.entries[self.position]
            operation = self.operations[row] or self._decode(row)
            ip = self.table[row * INSTRUCTION_WORDS + IP] & ADDRESS_MASK
            earliest_tick, written = self._fetch(ip), self.destinations[row]
            self.last_ip, self.last_operation = ip, operation
            self.position += 1
            loads, stores = loads_of(operation), stores_of(operation)
            # With constant counts, each of the common cases compiles to straight code.
            if loads + stores == 0:
                self._simulate(operation, written, earliest_tick, 0, 0)
            elif loads == 1 and stores == 0:
                self._simulate(operation, written, earliest_tick, 1, 0)
            elif loads == 0 and stores == 1:
                self._simulate(operation, written, earliest_tick, 0, 1)
            else:
                self._simulate_any(operation, written, earliest_tick)

    @out_of_line
    def _simulate_any(self, operation: int, written: int, earliest_tick: int) -> None:
        self._simulate(operation, written, earliest_tick, loads_of(operation), stores_of(operation))

    @inline
    def _simulate(self, operation: int, written: int, earliest_tick: int, loads: int, stores: int) -> None:
        dispatched = self._dispatch(earliest_tick, loads, stores)
        executed = self.execute_ports.book(self._rename(operation, dispatched))
        done = executed + self.execute_cycles
        for _ in range(loads):
            done = max(done, self._load(self.last_ip, dispatched, executed))
        if stores:
            done = max(done, self.load_store.execute_store(executed))
        retired = self._retire(operation, written, done)
        for _ in range(stores):
            self._store(self.last_ip, dispatched, executed, retired)
        self.last_done = done

    @out_of_line
    def _decode(self, row: int) -> int:
        at = row * INSTRUCTION_WORDS
        operation, written = decoded(self.table[at + REGISTERS], self.table[at + SHAPE])
        for position in range(MOST_WRITES):
            self._use(source_at(operation, position))
            self._use(destination_at(written, position))
        self.operations[row], self.destinations[row] = operation, written
        return operation

    def _use(self, register: int) -> None:
        if 0 < register < NOWHERE and not self.register_in_use[register]:
            self.register_in_use[register] = 1
            self.spare_registers = max(self.spare_registers - 1, MOST_WRITES)

    @inline
    def _fetch(self, ip: int) -> int:
        """Returns the tick before which the instruction cannot dispatch, if the front end sets one."""
        front_end, tick, redirected = self.front_end, self.fetch_tick, -1
        if kind_of(self.last_operation):
            target = ip if is_taken(self.last_operation) else NO_TARGET
            dispatched = self.dispatch_tick >> TICK_BITS
            redirected = front_end.redirect(
                self.last_ip, kind_of(self.last_operation), target, tick, dispatched, self.last_done
            )
        tick = redirected if redirected >= 0 else tick + front_end.step
        earliest = 0
        if redirected >= 0 or ip >> WINDOW_BITS != front_end.window:
            tick = max(tick, self.retired[self.instructions - self.fetch_reach] << TICK_BITS)
            earliest = front_end.enter(ip, tick)
        self.fetch_tick = tick
        return earliest

    @inline
    def _dispatch(self, earliest_tick: int, loads: int, stores: int) -> int:
        room = self.retired[self.instructions - self.rob_entries]
        if loads:
            room = max(room, self.load_store.room_for_loads(loads))
        if stores:
            room = max(room, self.load_store.room_for_stores(stores))
        self.dispatch_tick = max(self.dispatch_tick + self.dispatch_step, earliest_tick, room << TICK_BITS)
        return self.dispatch_tick >> TICK_BITS

    @inline
    def _rename(self, operation: int, dispatched: int) -> int:
        """Returns the first cycle at which it can execute. Each retired write frees a register."""
        freed = self.writes_retired[self.writes + writes_of(operation) - 1 - self.spare_registers]
        self.renamed = max(self.renamed, dispatched + 1, freed)
        ready = max(self.renamed + 1, self._ready(operation, 0), self._ready(operation, 1))
        if source_at(operation, 2) | source_at(operation, 3):
            ready = max(ready, self._ready(operation, 2), self._ready(operation, 3))
        return ready

    @inline
    def _ready(self, operation: int, source: int) -> int:
        return self.register_ready[source_at(operation, source)]

    @inline
    def _retire(self, operation: int, written: int, done: int) -> int:
        self.retire_tick = max(self.retire_tick + self.retire_step, done + 1 << TICK_BITS)
        retired = self.retired[self.instructions] = self.retire_tick >> TICK_BITS
        self.instructions += 1
        # Two writes are made whether they exist or not, since a branch on that would be unpredictable.
        for position in range(MOST_WRITES):
            if position < 2 or position < writes_of(operation):
                self.register_ready[destination_at(written, position)] = done
                self.writes_retired[self.writes + position] = retired
        self.writes += writes_of(operation)
        return retired

    @inline
    def _load(self, ip: int, dispatched: int, executed: int) -> int:
        if self.watched and self.profiled:
            self.profile.before_load(ip)
        done = self.load_store.load(self._next_address(ip, dispatched, executed), dispatched, executed)
        if self.watched and self.profiled:
            self.profile.after_load(executed, done)
        if self.watched and self.contents.has_values:
            self.contents.load(self.moment.access, done)
            self.value_observer.loaded(done)
        return done

    @inline
    def _store(self, ip: int, dispatched: int, executed: int, retired: int) -> None:
        self.load_store.write(self._next_address(ip, dispatched, executed), retired)
        if self.watched and self.contents.has_memory:
            self.contents.store(self.moment.byte_address, self.moment.access, retired)

    @inline
    def _next_address(self, ip: int, dispatched: int, executed: int) -> int:
        address = self.addresses[self.access] & ADDRESS_MASK
        self.addresses.expect(self.access + ACCESSES_AHEAD)
        if self.watched:
            moment = self.moment
            moment.instructions, moment.branches = self.instructions, self.front_end.targets.history
            moment.ip, moment.byte_address, moment.access = ip, address, self.access
            moment.dispatched, moment.executed = dispatched, executed
            if self.contents.has_memory:
                self.contents.patch_up_to(self.access, self.retire_tick >> TICK_BITS)
        self.access += 1
        return address
