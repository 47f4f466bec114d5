"""Compare the published prefetchers with their authors' code, from a table of its results in ChampSim."""

import argparse
import csv
from pathlib import Path
from statistics import fmean, geometric_mean

from corewise.machine.loading import load_machine
from corewise.report.table import print_table
from corewise.studies.policies.prefetchers import NO_PREFETCHER, parse_choices
from corewise.studies.prefetching.runner import Plan, run_plan


def speedups(path: Path, rows: list[dict[str, str]], machine: str) -> dict[str, tuple[float, float]]:
    """Theirs and ours for each prefetcher on one trace, each over its own simulator's baseline."""
    theirs = {row["prefetcher"]: float(row["ipc"]) for row in rows}
    windows = {(int(row["warmup"]), int(row["instructions"])) for row in rows}
    if NO_PREFETCHER not in theirs or len(windows) > 1:
        raise SystemExit(f"{path}: its rows need one window, and one of them the prefetcher {NO_PREFETCHER}")
    plan = Plan(
        [path], {name: parse_choices(name) for name in theirs}, load_machine(machine), [0], *windows.pop()
    )
    ours = {run["prefetcher"]: run["ipc"] for run in run_plan(plan, workers=1)}
    return {
        name: (theirs[name] / theirs[NO_PREFETCHER], ours[name] / ours[NO_PREFETCHER])
        for name in theirs
        if name != NO_PREFETCHER
    }


def cells(pairs: list[tuple[float, float]]) -> list[str]:
    errors = [ours / theirs - 1 for theirs, ours in pairs]
    means = [f"{geometric_mean(side):.3f}" for side in zip(*pairs, strict=True)]
    return [*means, f"{fmean(map(abs, errors)):.1%}", f"{min(errors):+.1%}", f"{max(errors):+.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="a CSV with trace, prefetcher, warmup, instructions and ipc")
    parser.add_argument("traces", nargs="+", type=Path)
    parser.add_argument("-m", "--machine", default="champsim")
    arguments = parser.parse_args()
    table = list(csv.DictReader(arguments.table.read_text().splitlines()))
    results: dict[str, dict[str, tuple[float, float]]] = {}
    for path in arguments.traces:
        trace = path.name.partition(".")[0]
        rows = [row for row in table if row["trace"] == trace]
        for name, pair in speedups(path, rows, arguments.machine).items():
            results.setdefault(name, {})[trace] = pair
    details = [
        [
            [f"{name} {trace}", f"{theirs:.3f}", f"{ours:.3f}", f"{ours / theirs - 1:+.1%}"]
            for trace, (theirs, ours) in by_trace.items()
        ]
        for name, by_trace in results.items()
    ]
    print_table(["speed-up", "authors'", "here", "difference"], details)
    summary = [[name, *cells(list(by_trace.values()))] for name, by_trace in results.items()]
    print_table(["geometric mean", "authors'", "here", "mean difference", "lowest", "highest"], [summary])


if __name__ == "__main__":
    main()
