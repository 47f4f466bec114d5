"""Compare corewise with ChampSim, from ChampSim's binaries or from a table of its results."""

import argparse
import csv
import json
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from corewise.machine.loading import load_machine
from corewise.report.table import print_table
from corewise.settings import parse_count
from corewise.studies.policies.prefetchers import parse_choices
from corewise.studies.prefetching.runner import Plan, run_plan

VARIANTS = {"no": "none", "l1d_next_line": "next-line", "l1d_ip_stride": "ip-stride"}
COLUMN_PREFIXES = {"l1d": "l1d", "l2": "l2c", "llc": "llc"}
DEMANDS = {"l1d": ("cpu0_L1D", "WRITE"), "l2": ("cpu0_L2C", "RFO"), "llc": ("LLC", "RFO")}


class Reference(NamedTuple):
    trace: Path
    prefetcher: str
    warmup: int
    instructions: int
    ipc: float
    misses: dict[str, int]


def from_table(table: Path, traces: list[Path]) -> Iterator[Reference]:
    paths = {path.name.partition(".")[0]: path for path in traces}
    for row in csv.DictReader(table.read_text().splitlines()):
        if row["trace"] in paths and row["variant"] in VARIANTS:
            misses = {
                level: int(row[f"{prefix}_demand_miss"]) - int(row[f"{prefix}_demand_mshr_merge"])
                for level, prefix in COLUMN_PREFIXES.items()
            }
            # ChampSim overshoots by a few instructions.
            window = int(row["warmup"]), round(int(row["sim_instructions"]), -2)
            yield Reference(paths[row["trace"]], VARIANTS[row["variant"]], *window, float(row["ipc"]), misses)


def from_binary(binary: str, prefetcher: str, trace: Path, warmup: int, instructions: int) -> Reference:
    with TemporaryDirectory() as folder:
        output = Path(folder, "result.json")
        command = [binary, "-w", warmup, "-i", instructions, "--json", output, "--", trace]
        subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)
        measured = json.loads(output.read_text())[0]["roi"]
    misses = {
        level: sum(
            measured[cache][kind]["miss"][0] - measured[cache][kind]["mshr_merge"][0]
            for kind in ("LOAD", store)
        )
        for level, (cache, store) in DEMANDS.items()
    }
    core = measured["cores"][0]
    return Reference(trace, prefetcher, warmup, instructions, core["instructions"] / core["cycles"], misses)


def errors_of(references: list[Reference], machine: str, seed: int) -> list[dict[str, float]]:
    """Relative errors. MPKI counts only where ChampSim's is above 1."""
    rows, baselines = [], {}
    for each in references:
        choices = {each.prefetcher: parse_choices(each.prefetcher)}
        (run,) = run_plan(
            Plan([each.trace], choices, load_machine(machine), [seed], each.warmup, each.instructions)
        )
        ratio, window = run["ipc"] / each.ipc, (each.trace, each.instructions)
        row = {"IPC": ratio - 1}
        if each.prefetcher == "none":
            baselines[window] = ratio
        elif window in baselines:
            row["speed-up"] = ratio / baselines[window] - 1
        for level, misses in each.misses.items():
            if misses > each.instructions / 1000:
                row[f"{level} MPKI"] = run["caches"][level]["misses"] / misses - 1
        rows.append(row)
    return rows


def summary(seed: int, rows: list[dict[str, float]]) -> list[str]:
    sizes = defaultdict(list)
    for row in rows:
        for name, error in row.items():
            sizes[name.split()[-1]].append(abs(error))
    spreads = [
        f"{fmean(sizes[name] or [0]):.1%} / {max(sizes[name] or [0]):.1%}"
        for name in ("IPC", "speed-up", "MPKI")
    ]
    return [
        f"seed {seed}",
        *spreads,
        f"{sum(size <= 0.05 for size in sizes['MPKI'])} of {len(sizes['MPKI'])}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="+", type=Path)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--table", type=Path, help="a CSV with a row for each trace and variant")
    source.add_argument(
        "--champsim", action="append", metavar="PREFETCHER=BINARY", help="such as none=bin/champsim"
    )
    parser.add_argument("-m", "--machine", default="champsim")
    parser.add_argument("--warmup", type=parse_count, default="1M")
    parser.add_argument("--instructions", type=parse_count, default="2M")
    parser.add_argument("--seeds", type=int, default=1, help="how many page placements to try")
    arguments = parser.parse_args()
    if arguments.table:
        references = list(from_table(arguments.table, arguments.traces))
    else:
        references = [
            from_binary(binary, prefetcher, trace, arguments.warmup, arguments.instructions)
            for prefetcher, binary in (pair.split("=", 1) for pair in arguments.champsim)
            for trace in arguments.traces
        ]
    references.sort(key=lambda each: (each.trace, each.prefetcher != "none"))
    by_seed = [errors_of(references, arguments.machine, seed) for seed in range(arguments.seeds)]
    columns = ["IPC", "speed-up", *(f"{level} MPKI" for level in DEMANDS)]
    details = [
        [f"{each.trace.name.partition('.')[0]} {each.prefetcher}", f"{each.ipc:.3f}"]
        + [f"{row[column]:+.1%}" if column in row else "" for column in columns]
        for each, row in zip(references, by_seed[0], strict=True)
    ]
    print_table(["error at seed 0", "ChampSim's IPC", *columns], [details])
    heading = ["mean / worst", "IPC", "speed-up", "MPKI", "MPKI within 5%"]
    print_table(heading, [[summary(seed, rows) for seed, rows in enumerate(by_seed)]])


if __name__ == "__main__":
    main()
