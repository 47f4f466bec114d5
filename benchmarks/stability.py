"""Run sarsa-dqn over a long recording, and show for each tenth whether its network is alive and bounded."""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from corewise.machine.loading import load_machine
from corewise.machine.machine import Machine
from corewise.report.table import print_table
from corewise.settings import parse_count
from corewise.studies.policies.prefetchers import parse_choices
from corewise.traces import open_trace
from corewise.traces.trace import Trace
from corewise.workloads.store import check_installed, chosen, record_workload

LEAST_ALIVE, MOST_VALUE = 96, 5
SAMPLE_INSTRUCTIONS = 20_000


def tenths(trace: Trace, prefetcher: str) -> list[list[float]]:
    """Millions run; coverage; the units of each hidden layer that fired; the largest value and weight."""
    (choice,) = parse_choices(prefetcher)
    machine = Machine(load_machine().config, trace, [choice.install(seed=0)])
    network, l1d = machine.installed[0].prefetcher.fine.network, machine.caches["l1d"]
    layers, rows, samples, covered, misses = (network.first, network.second, network.last), [], [], 0, 0
    for batch in trace.batches():
        machine.start(batch)
        while machine.left_in_batch:
            machine.run(min(machine.left_in_batch, SAMPLE_INSTRUCTIONS))
            samples.append([np.abs(layer.outputs.values) for layer in layers])
        if machine.instructions * 10 >= (len(rows) + 1) * trace.instructions:
            coverage = (l1d.covered - covered) / max(l1d.covered - covered + l1d.misses - misses, 1)
            *hidden, values = np.max(samples, axis=0)
            weight = np.max([np.abs(layer.weights.values).max() for layer in layers])
            rows.append(
                [machine.instructions / 1e6, coverage, *map(np.count_nonzero, hidden), values.max(), weight]
            )
            samples, covered, misses = [], l1d.covered, l1d.misses
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="+", help="of the suite")
    parser.add_argument("-p", "--prefetcher", default="sarsa-dqn")
    parser.add_argument("--count", type=parse_count, default="500M")
    arguments = parser.parse_args()
    check_installed(workloads := chosen(arguments.workloads))
    for workload in workloads:
        with TemporaryDirectory() as folder:
            record_workload(workload, Path(folder, "trace.cwt"), arguments.count)
            rows = tenths(open_trace(Path(folder, "trace.cwt")), arguments.prefetcher)
        heading = [workload.name, "coverage", "alive 1", "alive 2", "largest value", "largest weight"]
        print_table(heading, [[[f"{figure:.3g}" for figure in row] for row in rows]])
        if not all(min(row[2:4]) >= LEAST_ALIVE and row[4] < MOST_VALUE for row in rows):
            sys.exit(f"{workload.name}: the network died or diverged")


if __name__ == "__main__":
    main()
