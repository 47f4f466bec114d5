"""Shows a prefetcher what happens at its cache, each thing no sooner than it happens."""

from corewise.jit import can_remember, component, inline, out_of_line
from corewise.machine.memory.level import (
    FETCH,
    LATE,
    LINE_BITS,
    LOAD,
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
from corewise.machine.prefetcher import (
    HOOKS,
    Access,
    Commit,
    Eviction,
    Fill,
    Placement,
    Prefetcher,
    Reply,
    Value,
)
from corewise.machine.prefetching.arrivals import EVICTION, FILL, REPLY, VALUE, Arrivals
from corewise.machine.prefetching.commits import Commits
from corewise.machine.prefetching.requests import FROM_MEMORY, LEVELS_SHIFT, REDUNDANT, Requests
from corewise.traces.trace import LINE_BYTES, Part


@inline
def _is_store(kind: int) -> bool:
    return kind == STORE or kind == OWNERSHIP


@component
class Attachment(Observer):
    prefetcher: Prefetcher
    requests: Requests
    moment: Moment
    arrivals: Arrivals
    commits: Commits
    missed_access: int  # The latest, counted as the ledger counts accesses.
    misses_only: bool
    sees_stores: bool
    sees_fills: bool
    sees_evictions: bool
    sees_completions: bool
    sees_commits: bool
    access: Access
    fill: Fill
    eviction: Eviction
    value: Value
    commit: Commit
    reply: Reply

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

        self.prefetcher, self.requests, self.moment = prefetcher, requests, moment
        self.arrivals, self.commits = requests.arrivals, Commits()
        requests.wants_replies = defines("on_reply")
        requests.remembers = can_remember(prefetcher, HOOKS)
        self.misses_only, self.sees_stores = placement.trigger == "misses", placement.stores
        self.sees_fills, self.sees_evictions = defines("on_fill"), defines("on_evict")
        self.sees_completions = "values" in parts and defines("on_value")
        self.sees_commits = "values" in parts and defines("on_commit")
        self.sees_values = self.sees_completions or self.sees_commits
        if self.sees_commits:
            requests.contents.wanted.add("size")
        self.commit, self.reply = Commit(requests), Reply(requests)
        self.access, self.fill = Access(requests), Fill(requests)
        self.eviction, self.value = Eviction(requests), Value(requests)
        self.access.has_values = "values" in parts
        self.access.has_registers, self.access.has_hints = "registers" in parts, "hints" in parts

    def before_lookup(self, cycle: int, kind: int) -> None:
        # A walk may be on behalf of this prefetcher, whose hook is then still running.
        if (self.arrivals.count or self.sees_commits) and kind != WALK:
            self._deliver(self._shown_at(cycle, kind) if self._sees(kind) else self.moment.dispatched)

    def looked_up(self, line: int, cycle: int, kind: int, found: int) -> None:
        if not self._sees(kind) or (self.misses_only and found <= MERGED):
            return
        if self.sees_commits and found > MERGED:
            self._note_miss(kind)
        access, moment, contents = self.access, self.moment, self.requests.contents
        access.physical_line, access.virtual_line = line, self.requests.frames.virtual(line)
        access.line = access.virtual_line if self.requests.is_virtual else line
        is_data = kind != FETCH and kind != PREFETCH
        known = access.issue_cycle = moment.executed if is_data else cycle
        access.cycle = self.requests.begin_event(self._shown_at(cycle, kind), known, access.virtual_line)
        access.instructions, access.ip, access.branches = moment.instructions, moment.ip, moment.branches
        access.is_store, access.is_fetch, access.is_prefetch = (
            _is_store(kind),
            kind == FETCH,
            kind == PREFETCH,
        )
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
            self.arrivals.push(arrives, FILL, line, arrives - requested, kind)

    def evicted(self, line: int, cycle: int, unused_prefetch: bool) -> None:
        if self.sees_evictions and line < FIRST_TABLE_LINE:
            self.arrivals.push(cycle, EVICTION, line, unused_prefetch, 0)

    def loaded(self, cycle: int) -> None:
        moment, contents = self.moment, self.requests.contents
        value = contents.values[moment.access]
        if self.sees_completions:
            self.arrivals.push(cycle, VALUE, moment.byte_address, moment.ip, value)
        if self.sees_commits:
            size = contents.sizes[moment.access]
            missed = self.missed_access == self.requests.cache.ledger.accesses
            self.commits.push(cycle, moment.ip, moment.byte_address, value, size, False, missed)
        self._deliver(moment.dispatched)

    def _note_miss(self, kind: int) -> None:
        moment = self.moment
        if kind == LOAD:
            self.missed_access = self.requests.cache.ledger.accesses
        elif _is_store(kind):
            self.commits.push(moment.executed, moment.ip, moment.byte_address, 0, 0, True, True)

    @inline
    def _deliver(self, up_to_cycle: int) -> None:
        while min(self.commits.next_cycle, self.arrivals.next_cycle()) <= up_to_cycle:
            if self.commits.next_cycle < self.arrivals.next_cycle():
                self._deliver_commit()
            else:
                self._deliver_arrival()

    def _deliver_commit(self) -> None:
        commit, cycle, requests = self.commit, self.commits.next_cycle, self.requests
        self.commits.pop_into(commit)
        commit.line = commit.byte_address >> LINE_BITS
        commit.cycle = requests.begin_event(cycle, cycle, commit.line)
        commit.instructions = self.moment.instructions
        if not requests.is_virtual:
            commit.line = requests.frames.physical(commit.line)
            commit.byte_address = commit.line << LINE_BITS | commit.byte_address % LINE_BYTES
        self.prefetcher.on_commit(commit)

    @out_of_line
    def _deliver_arrival(self) -> None:
        cycle = self.arrivals.next_cycle()
        what, subject, detail, more = self.arrivals.pop()
        requests, instructions = self.requests, self.moment.instructions
        virtual = subject >> LINE_BITS if what == VALUE else subject
        if what != VALUE and not (what == REPLY and requests.is_virtual):
            virtual = requests.frames.virtual(subject)
        line = virtual if requests.is_virtual else requests.frames.physical(virtual)
        cycle = requests.begin_event(cycle, cycle if what == VALUE else 0, virtual)
        if what == FILL:
            fill = self.fill
            fill.line, fill.cycle, fill.instructions = line, cycle, instructions
            fill.latency_cycles, fill.was_prefetch = detail, more == PREFETCH
            self.prefetcher.on_fill(fill)
        elif what == EVICTION:
            eviction = self.eviction
            eviction.line, eviction.cycle, eviction.instructions = line, cycle, instructions
            eviction.unused_prefetch = detail != 0
            self.prefetcher.on_evict(eviction)
        elif what == REPLY:
            reply = self.reply
            reply.line, reply.cycle, reply.instructions = line, cycle, instructions
            reply.latency_cycles, reply.levels_down = detail, more >> LEVELS_SHIFT
            reply.redundant, reply.from_memory = more & REDUNDANT != 0, more & FROM_MEMORY != 0
            self.prefetcher.on_reply(reply)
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
