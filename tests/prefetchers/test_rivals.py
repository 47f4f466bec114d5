"""Each published rival on the pattern that it exists for, measured over the second half."""

import random
from functools import cache

import pytest
from support import build, simulate

from corewise.errors import InputError
from corewise.machine.measurement import measure
from corewise.prefetchers.pythia.duel import NEVER
from corewise.traces import synthetic
from corewise.traces.program import Program
from corewise.traces.synthetic import HEAP, POINTER, SECOND_HEAP, SUM

LOADS = 10_000
ROWS, COLUMNS, VALUES = (SECOND_HEAP + (array << 32) for array in range(3))


def own_footprints():
    """Several regions share an instruction and an offset, but each has a footprint of its own."""
    program, generator = Program(), random.Random(0)
    footprints = {region: generator.sample(range(1, 32), 3) for region in generator.sample(range(2048), 600)}
    for region in list(footprints) * 6:
        # Triggers are spread over 128 instructions, since a set holds only 16 footprints.
        for offset in 0, *footprints[region]:
            program.load(1 + region % 128, HEAP + 2048 * region + 64 * offset, SUM, SUM)
            program.compute(0, SUM, SUM, times=20)
    return program.trace("own footprints")


def graph_search():
    """For each vertex in a queue, the values of its eight neighbours."""
    generator, vertices = random.Random(0), 1 << 18
    queue = generator.sample(range(vertices), 2000)
    memory = {HEAP + 8 * place: vertex for place, vertex in enumerate(queue)}
    for vertex in queue:
        memory[ROWS + 8 * vertex] = first = 8 * generator.randrange(vertices)
        memory |= {COLUMNS + 8 * (first + edge): generator.randrange(vertices) for edge in range(8)}
    program = Program(memory)
    for place in range(len(queue)):
        vertex = program.load(1, HEAP, POINTER, SUM, index=place)
        first = program.load(2, ROWS, POINTER, POINTER, index=vertex)
        for edge in range(first, first + 8):
            neighbour = program.load(3, COLUMNS, 3, POINTER, index=edge)
            program.load(4, VALUES, 4, 3, index=neighbour)
            program.compute(5, 4, 4, times=10)
        program.compute(6, SUM, 4)
    return program.trace("graph search")


PATTERNS = {
    "stream": lambda: synthetic.strides([1], LOADS),
    "stride 3": lambda: synthetic.strides([3], LOADS),
    "stride 4": lambda: synthetic.strides([4], LOADS),
    "four strides": lambda: synthetic.strides([1, 3, -7, 100], LOADS),
    "cycle of deltas": lambda: synthetic.delta_cycle([1, 5, 2], LOADS),
    "own footprints": own_footprints,
    "repeated list": lambda: synthetic.linked_list(12_000, laps=6, work=2),
    "list with work": lambda: synthetic.linked_list(3000, work=200),
    "index array": lambda: synthetic.index_array(LOADS, work=30),
    "graph search": graph_search,
    "random": lambda: synthetic.random_lines(LOADS),
}


@cache
def pattern(name):
    return PATTERNS[name]()


def run(prefetcher, name):
    return simulate(pattern(name), prefetcher, warmup=pattern(name).instructions // 2)


def account(prefetcher, name):
    (only,) = run(prefetcher, name)["prefetchers"].values()
    return only


@pytest.mark.parametrize(
    ("prefetcher", "name", "coverage", "accuracy"),
    [
        ("spp:fill_threshold=0.25", "cycle of deltas", 0.7, 0.9),
        ("bop", "stride 3", 0.5, 0.9),
        ("bingo", "own footprints", 0.6, 0.9),
        ("ipcp", "stream", 0.9, 0.9),
        ("ipcp:preset=tuned", "stride 4", 0.75, 0.9),
        ("ipcp", "cycle of deltas", 0.7, 0.9),
        ("berti", "four strides", 0.8, 0.9),
        ("bertigo", "four strides", 0.8, 0.9),
        ("pythia", "stride 3", 0.7, 0.9),
        ("triangel", "repeated list", 0.9, 0.9),
        ("content-directed:preset=tuned", "list with work", 0.9, 0.9),
        ("imp", "index array", 0.9, 0.9),
        ("dmp", "index array", 0.9, 0.9),
        ("dmp", "graph search", 0.7, 0.8),
    ],
)
def test_it_learns_its_pattern(prefetcher, name, coverage, accuracy):
    result = account(prefetcher, name)
    assert result["coverage"] >= coverage
    assert result["accuracy"] >= accuracy


@pytest.mark.parametrize("prefetcher", ["spp", "bop", "berti", "bertigo", "triangel", "imp", "dmp"])
def test_it_stays_quiet_on_random_accesses(prefetcher):
    assert account(prefetcher, "random")["requested"] < LOADS / 2 / 50


def test_the_filter_spares_bertigo_redundant_requests():
    berti, bertigo = (account(name, "stream")["fates"]["redundant"] for name in ("berti", "bertigo"))
    assert bertigo < berti / 10


@pytest.mark.parametrize(("name", "is_silenced"), [("stream", False), ("random", True)])
def test_the_duel_silences_pythia_where_it_saves_nothing(name, is_silenced):
    machine = build(pattern(name), "pythia:duel_instructions=150000")
    measure(machine, pattern(name), 0)
    winner = machine.installed[0].prefetcher.duel.winner
    assert winner == NEVER if is_silenced else winner > NEVER


def test_triangel_pays_for_its_ways():
    assert build(pattern("stream"), "triangel:ways=3").caches["llc"].tags.ways == 16 - 3
    with pytest.raises(InputError, match="cannot reserve 16 of the 16 ways"):
        build(pattern("stream"), "triangel:ways=16")
