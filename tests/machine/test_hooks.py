from types import SimpleNamespace

import pytest
from support import machine_with, simulate

from corewise.errors import InputError
from corewise.jit.declarations import layout_of
from corewise.machine.machine import Installed, Machine
from corewise.machine.measurement import measure
from corewise.machine.prefetcher import Placement, Prefetcher
from corewise.traces.program import CODE, Program
from corewise.traces.synthetic import HEAP, linked_list, strides
from corewise.traces.trace import Form


class Recorder(Prefetcher):
    uses = frozenset({"values", "registers", "hints"})

    def __init__(self, **placement):
        self.placement = Placement(**placement)
        self.accesses, self.fills, self.evictions, self.values = [], [], [], []

    @staticmethod
    def seen(event):
        view = event.machine
        sensors = {
            "mshrs": view.mshr_occupancy(),
            "dram": view.dram_utilisation(),
            "queue": view.queue_occupancy(),
        }
        fields = {name: getattr(event, name) for name in layout_of(type(event))}
        return SimpleNamespace(**fields, **sensors, resident=view.is_resident(event.line))

    def on_access(self, access):
        self.accesses.append(self.seen(access))

    def on_fill(self, fill):
        self.fills.append(self.seen(fill))

    def on_evict(self, eviction):
        self.evictions.append(self.seen(eviction))

    def on_value(self, load):
        self.values.append(self.seen(load))


def small_program():
    program = Program({HEAP + 24: 77})
    program.branch(1, True)
    program.branch(8, False)
    program.load(9, HEAP, 1, offset=24)
    program.load(10, HEAP, 1, 1, index=2)
    program.store(11, HEAP + 640, 5, using=1)
    program.compute(12, 1, 1, times=900)
    program.load(13, HEAP, 1, 1)
    return program.trace("small")


def test_an_access_its_fill_and_its_value():
    recorder = Recorder()
    assert simulate(small_program(), recorder)["prefetchers"]["l1d"]["attributes"] == [
        "hints",
        "registers",
        "values",
    ]
    miss, hit, _ = recorder.accesses
    assert (miss.ip, miss.byte_address, miss.line, miss.instructions) == (CODE + 36, HEAP + 24, HEAP >> 6, 2)
    assert (miss.hit, miss.resident, miss.branches) == (False, False, 0b10)
    assert miss.physical_line != miss.virtual_line
    assert (miss.base, miss.displacement, miss.form, miss.site) == (HEAP, 24, Form.FIELD, HEAP >> 32)
    assert (hit.hit, hit.resident, hit.index, hit.form) == (True, True, 2, Form.INDEXED)
    fill, value = recorder.fills[0], recorder.values[0]
    assert (fill.line, fill.resident, fill.cycle) == (miss.line, True, miss.cycle + fill.latency_cycles)
    assert (value.value, value.ip, value.byte_address) == (77, miss.ip, HEAP + 24)
    assert fill.cycle <= value.cycle < hit.cycle


@pytest.mark.parametrize(
    ("placement", "stores"),
    [({}, [False] * 3), ({"stores": True}, [False, False, True, False]), ({"trigger": "misses"}, [False])],
)
def test_the_placement_chooses_the_triggers(placement, stores):
    recorder = Recorder(**placement)
    simulate(small_program(), recorder)
    assert [access.is_store for access in recorder.accesses] == stores


def test_a_lower_level_sees_what_misses_above_on_physical_addresses():
    recorder = Recorder(level="l2", addresses="physical")
    simulate(small_program(), recorder)
    assert [access.virtual_line for access in recorder.accesses] == [CODE >> 6, HEAP >> 6]
    assert all(access.line == access.physical_line for access in recorder.accesses)


def test_evictions_and_load_on_a_stream():
    recorder = Recorder()
    simulate(strides([1], 1500, work=0), recorder)
    assert recorder.evictions[0].line == HEAP >> 6
    assert len(recorder.evictions) == pytest.approx(1500 - 768, abs=70)
    assert max(access.mshrs for access in recorder.accesses) == 1
    assert 0.4 < max(access.dram for access in recorder.accesses) <= 1


class EagerRecorder(Recorder):
    def on_access(self, access):
        super().on_access(access)
        access.prefetch(access.line + 1)


@pytest.mark.parametrize(("work", "late"), [(40, True), (900, False)])
def test_the_first_use_of_a_prefetch_is_marked(work, late):
    program, recorder = Program(), EagerRecorder()
    for line in 0, 1, 2, 2:
        program.load(1, HEAP + 64 * line, 1, 1)
        program.compute(2, 1, 1, times=work)
    simulate(program.trace("three lines"), recorder)
    first, again = recorder.accesses[2:]
    assert (first.hit, first.first_use, first.late) == (True, True, late)
    assert (again.hit, again.first_use, again.late) == (True, False, False)
    assert {fill.line - (HEAP >> 6): fill.was_prefetch for fill in recorder.fills[:2]} == {0: False, 1: True}


def test_a_lower_level_sees_the_prefetches_from_above():
    recorder, trace = Recorder(level="l2"), small_program()
    installed = [
        Installed("above", EagerRecorder(), Placement()),
        Installed("below", recorder, recorder.placement),
    ]
    measure(Machine(machine_with(), trace, installed), trace, 0)
    assert [access.line for access in recorder.accesses if access.is_prefetch] == [(HEAP >> 6) + 1]


class Reserving(Prefetcher):
    reserved_ways = 14


def test_reserved_ways_are_lost_to_data():
    trace, config = linked_list(12_000, laps=2, work=0), machine_with(l2=None)
    assert simulate(trace, config=config, warmup=12_000)["caches"]["llc"]["misses"] < 600
    assert simulate(trace, Reserving(), config, warmup=12_000)["caches"]["llc"]["misses"] > 9000
    with pytest.raises(InputError, match="cannot reserve 14 of the 8 ways"):
        simulate(trace, Reserving(), machine_with(llc=None))


class Committer(Prefetcher):
    needs = frozenset({"values"})
    placement = Placement(trigger="misses", stores=True, fetches=True)

    def __init__(self):
        self.commits, self.fetches = [], []

    def on_access(self, access):
        self.fetches += [access.line] * access.is_fetch

    def on_commit(self, commit):
        self.commits.append(Recorder.seen(commit))


def test_commits_come_in_program_order_once_the_data_have_arrived():
    committer, recorder = Committer(), Recorder()
    simulate(small_program(), committer)
    simulate(small_program(), recorder)
    assert [
        (each.byte_address, each.value, each.missed, each.is_store) for each in committer.commits[:3]
    ] == [
        (HEAP + 24, 77, True, False),
        (HEAP + 16, 0, False, False),
        (HEAP + 640, 0, True, True),
    ]
    assert (committer.commits[0].size, committer.commits[0].cycle) == (8, recorder.values[0].cycle)
    assert committer.fetches == [CODE >> 6]


@pytest.mark.parametrize("levels_down", [0, 1, 2])
def test_a_reply_says_when_the_line_came_and_what_it_cost(levels_down):
    class Asker(Prefetcher):
        def __init__(self):
            self.replies = []

        def on_access(self, access):
            access.prefetch((HEAP >> 6) + 30, levels_down)

        def on_reply(self, reply):
            self.replies.append(Recorder.seen(reply))

    asker = Asker()
    simulate(small_program(), asker)
    first, second = sorted(asker.replies, key=lambda reply: reply.redundant)[:2]
    assert (first.line, first.levels_down, first.resident) == (
        (HEAP >> 6) + 30,
        levels_down,
        levels_down == 0,
    )
    assert (first.from_memory, first.redundant, second.from_memory, second.redundant) == (
        True,
        False,
        False,
        True,
    )
    assert first.latency_cycles > 100
