"""Prints a minimum-cost flow problem in the DIMACS format."""

import numpy as np

NODES, ARCS, SOURCES = 60_000, 600_000, 2000

random = np.random.default_rng(1)
print("p min", NODES, NODES + ARCS)
for place, node in enumerate(random.permutation(NODES)[: 2 * SOURCES]):
    print("n", node + 1, 100 if place < SOURCES else -100)
for node in range(NODES):  # A dear ring, so that there is a solution.
    print("a", node + 1, (node + 1) % NODES + 1, 0, 10**6, 10**4)
for tail, head, capacity, cost in random.integers(1, [NODES + 1, NODES + 1, 100, 10**4], (ARCS, 4)).tolist():
    print("a", tail, head, 0, capacity, cost)
