"""Rule 1: a prefetcher learns of data no sooner than the cache would."""

from dataclasses import replace

import pytest
from support import build, machine_with, simulate

from corewise.errors import InputError
from corewise.jit import component
from corewise.learning.hashing import mix
from corewise.machine.machine import Installed, Machine
from corewise.machine.measurement import measure
from corewise.machine.prefetcher import Access, Commit, Event, Fill, Placement, Prefetcher, Reply, Value
from corewise.prefetchers import CATALOGUE
from corewise.traces.program import Program
from corewise.traces.synthetic import HEAP, NEXT, SECOND_HEAP, linked_list, strides

CHASE = linked_list(20_000, work=0)


@component
class Cheat(Prefetcher):
    """Follows the list as far ahead as it can, from everything that it is shown."""

    needs = frozenset({"values", "registers", "memory"})

    def __init__(self):
        pass

    def on_access(self, access: Access) -> None:
        node = access.base
        for _ in range(4):
            node = access.machine.read(node + NEXT, 8)
            if node:
                access.prefetch(node >> 6)

    def on_fill(self, fill: Fill) -> None:
        node = fill.machine.read(fill.line * 64 + NEXT, 8)
        if node:
            fill.prefetch(node >> 6)

    def on_value(self, load: Value) -> None:
        load.prefetch(load.value >> 6)

    def on_commit(self, commit: Commit) -> None:
        commit.prefetch(commit.value >> 6)

    def on_reply(self, reply: Reply) -> None:
        node = reply.machine.read(reply.line * 64 + NEXT, 8)
        if node and not reply.redundant:
            reply.prefetch(node >> 6)


def speedup_of_cheat(trace, level):
    machine = Machine(machine_with(), trace, [Installed("cheat", Cheat(), Placement(level))])
    return measure(machine, trace, 0)["ipc"] / simulate(trace)["ipc"]


@pytest.mark.parametrize("level", ["l1d", "l2", "llc"])
def test_a_cheat_gains_little_on_a_serial_chase(level):
    assert speedup_of_cheat(CHASE, level) < 1.15


def test_the_same_cheat_gains_where_there_is_work_to_overlap():
    assert speedup_of_cheat(linked_list(3000, work=200), "l1d") > 1.5


@pytest.mark.parametrize("name", CATALOGUE)
def test_nothing_shipped_gains_on_a_chase_far_larger_than_the_caches(name):
    trace = linked_list(400_000, work=0).head(20_000)
    assert simulate(trace, name)["ipc"] < 1.15 * simulate(trace)["ipc"]


class Gossip(Prefetcher):
    """Each request depends on every datum that it has been able to learn."""

    needs = frozenset({"values", "registers", "memory"})
    placement = Placement(stores=True)

    def __init__(self):
        self.knowledge, self.requests, self.secret_arrived = 0, [], None

    def tell(self, event: Event, *data):
        for datum in (
            *data,
            event.machine.read(SECRET, 8),
            event.machine.read(COPY, 8),
            event.machine.latest_value(),
        ):
            self.knowledge = mix(self.knowledge, datum)
        self.requests.append((event.cycle, self.knowledge))

    def on_access(self, access):
        self.tell(access, access.base)

    def on_fill(self, fill):
        self.tell(fill)
        if fill.line == SECRET >> 6:
            self.secret_arrived = fill.cycle

    def on_value(self, load):
        self.tell(load, load.value)

    def on_commit(self, commit):
        self.tell(commit, commit.value)


SECRET, COPY = SECOND_HEAP, HEAP + 512


def gossip_about(secret):
    """The secret is slow to load. It is then stored and used as an address, among quick loads."""
    program = Program({SECRET: secret})
    program.load(1, HEAP, into=1)
    program.load(1, COPY, into=1)
    program.branch(2, True, using=1)
    program.load(3, SECRET, into=2)
    for step in range(200):
        program.load(4, HEAP)
        if step == 20:
            program.store(5, COPY, secret, using=2)
        if step == 40:
            program.load(6, secret, using=2)
    gossip = Gossip()
    simulate(program.trace("gossip"), gossip)
    return gossip


def test_data_that_has_not_arrived_changes_no_earlier_request():
    one, other = gossip_about(HEAP + 8), gossip_about(HEAP + 16)

    def early(gossip):
        return [request for request in gossip.requests if request[0] < one.secret_arrived]

    assert len(early(one)) > 20
    assert early(one) == early(other)
    assert one.requests != other.requests


def test_a_prefetch_does_not_pay_a_first_touch_in_advance():
    program = Program()
    for page in range(300):
        program.load(1, HEAP + 4096 * page, 1, 1)
    trace, prefetcher = program.trace("new pages"), "ip-stride:addresses=virtual,cross_pages=true"
    dearer = machine_with(paging={"first_touch_cycles": 5200})
    charged = simulate(trace, prefetcher)
    assert charged["prefetchers"]["l1d"]["fates"]["timely"] > 250
    # Each page costs its first demand two penalties: for its table entry and for itself.
    assert simulate(trace, prefetcher, dearer)["cycles"] - charged["cycles"] > 0.99 * 300 * 2 * 5000


class Auditor(Prefetcher):
    needs = frozenset({"values", "memory"})

    def __init__(self):
        self.pairs = []

    def on_value(self, load):
        if read := load.machine.read(load.byte_address, 8):
            self.pairs.append((read, load.value))


def test_the_memory_image_follows_stores_and_patches():
    program, auditor = Program({HEAP + 8 * word: word + 1 for word in range(64)}), Auditor()
    for step in range(600):
        address = HEAP + 8 * (step * 7 % 64)
        if step % 3 == 0:
            program.store(1, address, -step, using=1)
        elif step % 3 == 1:
            program.patch(address, step << 40)
        for _ in range(2):
            program.compute(2, 1, 1, times=400)
            program.load(3, address, 1, 1)
    simulate(program.trace("audit", batch_instructions=5000), auditor)
    assert len(auditor.pairs) > 500
    assert all(read == loaded for read, loaded in auditor.pairs)


def test_pages_of_the_image_load_only_when_they_are_read():
    trace = linked_list(60_000, work=0).head(5)
    machine = build(trace, Cheat())
    measure(machine, trace, 0)
    loaded = machine.pipeline.contents.awaited.values < 0
    assert 0 < loaded.sum() < len(loaded) / 2


def test_a_prefetcher_that_needs_values_is_refused_without_them():
    with pytest.raises(
        InputError, match="has no memory or registers or values, without which test cannot work"
    ):
        build(replace(strides([1], 10), parts=frozenset()), Cheat())
