"""The semantic prefetcher on the structures that it exists for, measured over the second half."""

import random
from functools import cache

import pytest
from support import build, machine_with, simulate

from corewise.errors import InputError
from corewise.jit import storage_bits
from corewise.traces import synthetic
from corewise.traces.program import Program
from corewise.traces.synthetic import HEAP, POINTER, SECOND_HEAP, SUM

ITEMS, SPACE = 4000, 1 << 17
FIRST, SECOND, THIRD = (SECOND_HEAP + (array << 32) for array in range(3))


def gather(value_of, address_of):
    """For each item of an array, a load whose address follows from it. Each waits for the one before."""
    generator = random.Random(0)
    program = Program({HEAP + 8 * item: value_of(generator) for item in range(ITEMS)})
    for item in range(ITEMS):
        program.load(2, address_of(program.load(1, HEAP, POINTER, SUM, index=item), item), SUM, POINTER)
        program.compute(3, SUM, SUM, times=20)
    return program.trace("gather")


def some_index(generator):
    return generator.randrange(1, SPACE)


def graph_search():
    """Rows of 1 to 30 edges, each between two neighbouring offsets."""
    generator, memory = random.Random(0), {}
    queue = generator.sample(range(0, SPACE, 2), 3000)
    rows = generator.sample(range(SPACE), len(queue))
    for place, vertex in enumerate(queue):
        first, edges = 32 * rows[place] + 1, generator.choice([1, 2, 3, 4, 30])
        memory |= {
            HEAP + 8 * place: vertex,
            FIRST + 8 * vertex: first,
            FIRST + 8 * vertex + 8: first + edges,
        }
        memory |= {SECOND + 8 * (first + edge): some_index(generator) for edge in range(edges)}
    program = Program(memory)
    for place in range(len(queue)):
        vertex = program.load(1, HEAP, POINTER, SUM, index=place)
        end = program.load(2, FIRST, 5, POINTER, index=vertex + 1)
        for edge in range(program.load(3, FIRST, POINTER, POINTER, index=vertex), end):
            program.load(5, THIRD + 64 * program.load(4, SECOND, 3, POINTER, index=edge), 4, 3)
            program.compute(6, 4, 4, times=10)
        program.compute(7, SUM, 4)
    return program.trace("graph search")


def buckets():
    """An array of lists of up to five scattered nodes."""
    generator, memory = random.Random(0), {}
    nodes = (FIRST + 64 * line for line in generator.sample(range(SPACE), 5 * ITEMS))
    for bucket in range(ITEMS // 2):
        link = HEAP + 8 * bucket
        for _ in range(generator.randint(1, 5)):
            memory[link] = next(nodes)
            link = memory[link] + 8
        memory[link] = 0
    program = Program(memory)
    for bucket in range(ITEMS // 2):
        node = program.load(1, HEAP, POINTER, SUM, index=bucket)
        while node:
            node = program.load(2, node, POINTER, POINTER, offset=8)
        program.compute(3, SUM, POINTER, times=20)
    return program.trace("buckets")


def records():
    """Scattered records, of which the same three lines are read."""
    program = Program()
    for record in random.Random(0).sample(range(SPACE), ITEMS):
        for at, line in enumerate([0, 5, -3]):
            program.load(1 + at, FIRST + 64 * (37 * record + line), SUM, SUM)
            program.compute(0, SUM, SUM, times=10)
    return program.trace("records")


PATTERNS = {
    "strides": lambda: synthetic.strides([1, 3, -7, 100], 2 * ITEMS),
    "records": records,
    "indices": lambda: gather(some_index, lambda index, _: FIRST + 24 * index),
    "masked hashes": lambda: gather(
        lambda g: g.getrandbits(63), lambda hashed, _: FIRST + 16 * (hashed % SPACE)
    ),
    "bits": lambda: gather(lambda g: g.randrange(512 * SPACE), lambda bit, _: FIRST + bit // 64 * 8),
    "moving base": lambda: gather(some_index, lambda index, item: FIRST + (item // 700 << 24) + 8 * index),
    "pointers": lambda: gather(lambda g: FIRST + 64 * some_index(g), lambda pointer, _: pointer + 80),
    "graph search": graph_search,
    "buckets": buckets,
    "random": lambda: synthetic.random_lines(3 * ITEMS),
    "unrelated values": lambda: gather(
        some_index, lambda _, item: FIRST + 64 * random.Random(item).randrange(SPACE)
    ),
}
# First touches cost the same with any prefetcher, and would hide the rest in so short a run.
MACHINE = machine_with(paging={"first_touch_cycles": 0})


@cache
def pattern(name):
    return PATTERNS[name]()


def run(prefetcher, name, machine=MACHINE):
    return simulate(pattern(name), prefetcher, machine, warmup=pattern(name).instructions // 2)


def missed(result):
    return result["outcomes"]["miss_not_prefetched"] + result["outcomes"]["non_timely"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("strides", "strides"),
        ("records", "footprints"),
        ("indices", "indices"),
        ("masked hashes", "indices"),
        ("bits", "indices"),
        ("moving base", "indices"),
        ("pointers", "pointers"),
        ("graph search", "ranges"),
        ("graph search", "chains"),
        ("buckets", "chains"),
    ],
)
def test_each_kind_of_action_covers_its_pattern(name, kind):
    bare, whole, lacking = (run(typed, name) for typed in ("none", "semantic", f"semantic:without={kind}"))
    assert missed(whole) < (0.4 if name == "records" else 0.15) * missed(bare)
    assert missed(lacking) > 1.5 * missed(whole)
    assert whole["ipc"] > (1.2 if name == "strides" else 1.5) * bare["ipc"]
    assert whole["dram"]["reads"] < 1.25 * bare["dram"]["reads"]


@pytest.mark.parametrize("name", ["random", "unrelated values"])
def test_it_does_no_harm_where_there_is_nothing_to_learn(name):
    slow = machine_with(dram={"burst_cycles": 60.0})
    bare, whole = run("none", name, slow), run("semantic", name, slow)
    assert whole["ipc"] > 0.99 * bare["ipc"]
    assert whole["dram"]["reads"] < 1.02 * bare["dram"]["reads"]


def test_it_learns_to_leave_alone_a_link_that_the_program_seldom_takes():
    generator = random.Random(0)
    program = Program({HEAP + 8 * item: some_index(generator) for item in range(10 * ITEMS)})
    for item in range(10 * ITEMS):
        index = program.load(1, HEAP, POINTER, SUM, index=item)
        if generator.random() < 0.04:
            program.load(2, FIRST + 64 * index, SUM, POINTER)
        program.compute(3, SUM, SUM, times=5)
    trace = program.trace("seldom")
    bare, learning, fixed = (
        simulate(trace, typed, MACHINE, warmup=trace.instructions // 2)["dram"]["reads"]
        for typed in ("none", "semantic", "semantic:alpha=0,epsilon=0")
    )
    assert learning < 1.5 * bare < fixed / 2


def test_it_fits_in_80_kilobytes_and_takes_no_ways():
    prefetcher = build(pattern("strides"), "semantic").installed[0].prefetcher
    assert storage_bits(prefetcher) <= 8 * 80_000
    assert prefetcher.reserved_ways == 0


def test_an_unknown_kind_of_action_is_refused():
    with pytest.raises(InputError, match="chains"):
        run("semantic:without=chain", "strides")
