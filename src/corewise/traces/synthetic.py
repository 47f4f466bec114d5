"""Seeded access patterns whose right prefetches are known. `work` instructions separate the loads."""

import random
from collections.abc import Sequence
from itertools import cycle, islice, pairwise

from corewise.traces.program import Program
from corewise.traces.trace import LINE_BYTES, WORD_BYTES, Trace

HEAP, SECOND_HEAP = 1 << 36, 1 << 37
POINTER, SUM = 1, 2
NEXT, LEFT, RIGHT = 8, 8, 16


def strides(line_strides: Sequence[int], loads: int, work: int = 20) -> Trace:
    """Interleaved streams, each with an instruction and a stride of its own."""
    program = Program()
    for step in range(loads):
        stream, position = step % len(line_strides), step // len(line_strides)
        start = HEAP + (stream << 33)
        program.load(1 + stream, start + position * line_strides[stream] * LINE_BYTES, SUM)
        program.compute(0, SUM, SUM, work)
    return program.trace("strides")


def delta_cycle(line_deltas: Sequence[int], loads: int, work: int = 20) -> Trace:
    program, address = Program(), HEAP
    for delta in islice(cycle(line_deltas), loads):
        program.load(1, address, SUM)
        program.compute(0, SUM, SUM, work)
        address += delta * LINE_BYTES
    return program.trace("delta cycle")


def branch_directed(
    line_deltas: Sequence[int],
    loads: int,
    seed: int = 0,
    work: int = 20,
    fresh_ips: bool = False,
    lag: int = 0,
) -> Trace:
    """Random branches before a load pick the step to the next: n branches choose among 2**n deltas.

    `lag` branches that are never taken come between them and the load.
    """
    program, address, generator = Program(), HEAP, random.Random(seed)
    branches = (len(line_deltas) - 1).bit_length()
    for step in range(loads):
        choice = generator.getrandbits(branches)
        for bit in range(branches):
            program.branch(1 + bit, bool(choice >> bit & 1))
        for _ in range(lag):
            program.branch(7, False)
        program.load(8 + step * fresh_ips, address, POINTER, POINTER)
        program.compute(0, POINTER, POINTER, work)
        address += line_deltas[choice] * LINE_BYTES
    return program.trace("branch-directed")


def random_lines(loads: int, lines: int = 1 << 22, seed: int = 0, work: int = 20) -> Trace:
    program, generator = Program(), random.Random(seed)
    for _ in range(loads):
        program.load(1, HEAP + generator.randrange(lines) * LINE_BYTES, SUM)
        program.compute(0, SUM, SUM, work)
    return program.trace("random lines")


def linked_list(nodes: int, laps: int = 1, seed: int = 0, work: int = 20) -> Trace:
    """A circular list with a node a line, in random order."""
    order = _shuffled_lines(nodes, seed)
    program = Program({node + NEXT: successor for node, successor in pairwise([*order, order[0]])})
    node = order[0]
    for _ in range(nodes * laps):
        node = program.load(1, node, POINTER, POINTER, offset=NEXT)
        program.compute(0, POINTER, POINTER, work)
    return program.trace("linked list")


def tree_search(nodes: int, searches: int, seed: int = 0, work: int = 5) -> Trace:
    """Random descents of a complete binary tree with scattered nodes, each counted in its leaf."""
    place, generator = _shuffled_lines(nodes, seed), random.Random(seed)
    links = {
        place[(child - 1) // 2] + (LEFT if child % 2 else RIGHT): place[child] for child in range(1, nodes)
    }
    program = Program(links)
    for _ in range(searches):
        node = leaf = place[0]
        while node:
            leaf, goes_left = node, generator.random() < 0.5
            count = program.load(1, node, SUM, POINTER)
            program.branch(2, goes_left, SUM)
            node = program.load(3 + goes_left, node, POINTER, POINTER, offset=LEFT if goes_left else RIGHT)
            program.compute(5, POINTER, POINTER, work)
        program.store(6, leaf, count + 1, SUM)
    return program.trace("tree search")


def index_array(items: int, targets: int = 1 << 20, seed: int = 0, work: int = 10) -> Trace:
    """The sum of A[B[i]], with B in order and its values random."""
    generator = random.Random(seed)
    program = Program({HEAP + WORD_BYTES * item: generator.randrange(targets) for item in range(items)})
    for item in range(items):
        index = program.load(1, HEAP, POINTER, index=item)
        program.load(2, SECOND_HEAP, SUM, POINTER, index=index)
        program.compute(3, SUM, SUM, work)
    return program.trace("index array")


def _shuffled_lines(count: int, seed: int) -> list[int]:
    return [HEAP + line * LINE_BYTES for line in random.Random(seed).sample(range(count), count)]
