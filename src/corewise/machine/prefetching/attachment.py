"""Shows a prefetcher what happens at its cache, each thing no sooner than it happens."""

from corewise.jit import can_remember, component, inline
from corewise.machine.memory.level import (
    FETCH,
    LATE,
    LINE_BITS,
    MERGED,
    MISSED,
    OWNERSHIP,
    PREFETCH,
    PREFETCHED,
    STORE,
    WALK,
    Observer,
)
from corewise.machine.memory.walker import FIRST_TABLE_LINE
from corewise.machine.moment import Moment
from corewise.machine.prefetcher import HOOKS, Access, Eviction, Fill, Placement, Prefetcher, Value
from corewise.machine.prefetching.arrivals import Arrivals
from corewise.machine.prefetching.requests import Requests
from corewise.traces.trace import LINE_BYTES, Part

_FILL, _EVICTION, _VALUE = range(3)


@inline
def _is_store(kind: int) -> bool:
    return kind == STORE or kind == OWNERSHIP


@component
class Attachment(Observer):
    prefetcher: Prefetcher
    requests: Requests
    moment: Moment
    arrivals: Arrivals
    misses_only: bool
    sees_stores: bool
    sees_fills: bool
    sees_evictions: bool
    sees_values: bool
    access: Access
    fill: Fill
    eviction: Eviction
    value: Value

    def __init__(
        self,
        prefetcher: Prefetcher,
        placement: Placement,
        parts: frozenset[Part],
        requests: Requests,
        moment: Moment,
    ) -> None:
        def defines(hook: str) -> bool:
            return getattr(type(prefetcher), hook) is not getattr(Prefetcher, hook)

        self.prefetcher, self.requests, self.moment, self.arrivals = prefetcher, requests, moment, Arrivals()
        requests.remembers = can_remember(prefetcher, HOOKS)
        self.misses_only, self.sees_stores = placement.trigger == "misses", placement.stores
        self.sees_fills, self.sees_evictions = defines("on_fill"), defines("on_evict")
        self.sees_values = "values" in parts and defines("on_value")
        self.access, self.fill = Access(requests), Fill(requests)
        self.eviction, self.value = Eviction(requests), Value(requests)
        self.access.has_values = "values" in parts
        self.access.has_registers, self.access.has_hints = "registers" in parts, "hints" in parts

    def before_lookup(self, cycle: int, kind: int) -> None:
        # A walk may be on behalf of this prefetcher, whose hook is then still running.
        if self.arrivals.count and kind != WALK:
            self._deliver(self._shown_at(cycle, kind) if self._sees(kind) else self.moment.dispatched)

    def looked_up(self, line: int, cycle: int, kind: int, found: int) -> None:
        if not self._sees(kind) or (self.misses_only and found <= MERGED):
            return
        access, moment, contents = self.access, self.moment, self.requests.contents
        access.physical_line, access.virtual_line = line, self.requests.frames.virtual(line)
        access.line = access.virtual_line if self.requests.is_virtual else line
        is_data = kind != FETCH and kind != PREFETCH
        known = moment.executed if is_data else cycle
        access.cycle = self.requests.begin_event(self._shown_at(cycle, kind), known, access.virtual_line)
        access.instructions, access.ip, access.branches = moment.instructions, moment.ip, moment.branches
        access.is_store, access.is_prefetch = _is_store(kind), kind == PREFETCH
        access.hit, access.late = found != MISSED, found == MERGED or found == LATE
        access.first_use = found == PREFETCHED or found == LATE
        access.byte_address = access.line << LINE_BITS | moment.byte_address % LINE_BYTES * is_data
        if access.has_registers:
            access.base = contents.bases[moment.access] if is_data else 0
            access.index = contents.indices[moment.access] if is_data else 0
        if access.has_hints:
            access.displacement = contents.displacements[moment.access] if is_data else 0
            access.form = contents.forms[moment.access] if is_data else 0
            access.site = contents.sites[moment.access] if is_data else 0
        self.prefetcher.on_access(access)

    def filled(self, line: int, requested: int, arrives: int, kind: int) -> None:
        if self.sees_fills and line < FIRST_TABLE_LINE:
            self.arrivals.push(arrives, _FILL, line, arrives - requested, kind)

    def evicted(self, line: int, cycle: int, unused_prefetch: bool) -> None:
        if self.sees_evictions and line < FIRST_TABLE_LINE:
            self.arrivals.push(cycle, _EVICTION, line, unused_prefetch, 0)

    def loaded(self, cycle: int) -> None:
        if self.sees_values:
            moment = self.moment
            value = self.requests.contents.values[moment.access]
            self.arrivals.push(cycle, _VALUE, moment.byte_address, moment.ip, value)
            self._deliver(moment.dispatched)

    def _deliver(self, up_to_cycle: int) -> None:
        while self.arrivals.next_cycle() <= up_to_cycle:
            cycle = self.arrivals.next_cycle()
            what, subject, detail, more = self.arrivals.pop()
            requests, instructions = self.requests, self.moment.instructions
            virtual = subject >> LINE_BITS if what == _VALUE else requests.frames.virtual(subject)
            line = virtual if requests.is_virtual else requests.frames.physical(virtual)
            cycle = requests.begin_event(cycle, cycle if what == _VALUE else 0, virtual)
            if what == _FILL:
                fill = self.fill
                fill.line, fill.cycle, fill.instructions = line, cycle, instructions
                fill.latency_cycles, fill.was_prefetch = detail, more == PREFETCH
                self.prefetcher.on_fill(fill)
            elif what == _EVICTION:
                eviction = self.eviction
                eviction.line, eviction.cycle, eviction.instructions = line, cycle, instructions
                eviction.unused_prefetch = detail != 0
                self.prefetcher.on_evict(eviction)
            else:
                load = self.value
                load.line, load.cycle, load.instructions = line, cycle, instructions
                load.byte_address = line << LINE_BITS | subject % LINE_BYTES
                load.ip, load.value = detail, more
                self.prefetcher.on_value(load)

    @inline
    def _sees(self, kind: int) -> bool:
        return kind != WALK and (self.sees_stores or not _is_store(kind))

    @inline
    def _shown_at(self, cycle: int, kind: int) -> int:
        """A store's address is known long before it is written."""
        return self.moment.executed if _is_store(kind) else cycle


@component
class Both(Observer):
    """Two observers of one cache."""

    first: Observer
    second: Observer

    def __init__(self, first: Observer, second: Observer) -> None:
        self.first, self.second = first, second

    def before_lookup(self, cycle: int, kind: int) -> None:
        self.first.before_lookup(cycle, kind)
        self.second.before_lookup(cycle, kind)

    def looked_up(self, line: int, cycle: int, kind: int, found: int) -> None:
        self.first.looked_up(line, cycle, kind, found)
        self.second.looked_up(line, cycle, kind, found)

    def filled(self, line: int, requested: int, arrives: int, kind: int) -> None:
        self.first.filled(line, requested, arrives, kind)
        self.second.filled(line, requested, arrives, kind)

    def evicted(self, line: int, cycle: int, unused_prefetch: bool) -> None:
        self.first.evicted(line, cycle, unused_prefetch)
        self.second.evicted(line, cycle, unused_prefetch)

    def loaded(self, cycle: int) -> None:
        self.first.loaded(cycle)
        self.second.loaded(cycle)
