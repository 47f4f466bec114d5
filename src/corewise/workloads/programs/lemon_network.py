"""Prints a minimum-cost flow problem with that many nodes, in the DIMACS format."""

import sys

import numpy as np

NODES = int(sys.argv[1])
ARCS, SOURCES = 10 * NODES, NODES // 30

random = np.random.default_rng(1)
print("p min", NODES, NODES + ARCS)
for place, node in enumerate(random.permutation(NODES)[: 2 * SOURCES]):
    print("n", node + 1, 100 if place < SOURCES else -100)
for node in range(NODES):  # A dear ring, so that there is a solution.
    print("a", node + 1, (node + 1) % NODES + 1, 0, 10**6, 10**4)
for tail, head, capacity, cost in random.integers(1, [NODES + 1, NODES + 1, 100, 10**4], (ARCS, 4)).tolist():
    print("a", tail, head, 0, capacity, cost)
