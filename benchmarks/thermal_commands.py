"""Time every thermal command but `run`, which live.py times, on small and large inputs that it makes."""

import argparse
import json
import random
import subprocess
from collections.abc import Iterable
from itertools import cycle, islice, product
from pathlib import Path
from tempfile import TemporaryDirectory

from processes import COREWISE, cost_of

from corewise.report.table import print_table
from corewise.schedulers import CATALOGUE

DIE_M = 0.012
SOLVE = "solve -o out --set sampling_intvl=0.001"
COMMANDS = {
    "solve, 16 blocks, 1,000 rows": f"{SOLVE} -f 4.flp -p 4-1000",
    "solve, 16 blocks, 1,000,000 rows": f"{SOLVE} -f 4.flp -p 4-1000000",
    "the same at 64x64": f"{SOLVE} -f 4.flp -p 4-1000000 --grid 64x64",
    "solve, 256 blocks, 10,000 rows": f"{SOLVE} -f 16.flp -p 16-10000",
    "the same at 64x64, 1,000 rows": f"{SOLVE} -f 16.flp -p 16-1000 --grid 64x64",
    "solve, 1,024 blocks, 1,000 rows": f"{SOLVE} -f 32.flp -p 32-1000",
    "solve, 16 blocks at 1024x1024, 10 rows": f"{SOLVE} -f 4.flp -p 4-10 --grid 1024x1024",
    "compare": "compare",
    "compare, with a page": "compare -o out.html",
    "compare, 256 cores, one seed": "compare --chip 16x16 --seed 0",
    "compare, 1,000,000 tasks, one seed": "compare --tasks tasks.csv --seed 0",
    "report, a minute of 32 sensors": "report 1-600.log",
    "report, 8 hours of 32 sensors": "report 1-288000.log",
    "report, 10,000 runs": "report 10000-5.log",
    "sensors": "sensors",
}


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """One at a time, since a child's peak memory is at least ours."""
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_chip(folder: Path, side: int, *lengths: int) -> None:
    size_m, places = DIE_M / side, list(product(range(side), repeat=2))
    blocks = (f"b{x}_{y} {size_m:f} {size_m:f} {x * size_m:f} {y * size_m:f}" for x, y in places)
    write_lines(folder / f"{side}.flp", blocks)
    rows = ["\t".join(f"{random.uniform(0, 200 / len(places)):.3f}" for _ in places) for _ in range(97)]
    for length in lengths:
        header = "\t".join(f"b{x}_{y}" for x, y in places)
        write_lines(folder / f"{side}-{length}", [header, *islice(cycle(rows), length)])


def log_lines(runs: int, readings: int) -> Iterable[str]:
    celsius = [random.choices(range(50, 80), k=32) for _ in range(97)]
    begin = {
        "scheduler": "releta",
        "settings": {},
        "jobs": "0",
        "simulated": False,
        "sensor_of": [*range(32)],
    }
    for run in map(str, range(runs)):
        for event, facts in (
            ("begin", begin),
            ("round", {"pair": 0, "scheduled": True}),
            ("start", {"job": 1}),
        ):
            yield json.dumps({"run": run, "s": 0, "event": event, **facts})
        for tick, each in enumerate(islice(cycle(celsius), readings), 1):
            yield json.dumps({"run": run, "s": tick / 10, "event": "readings", "celsius": each})
        for event, facts in ("end", {"job": 1}), ("finish", {"interrupted": False}):
            yield json.dumps({"run": run, "s": readings / 10, "event": event, "status": 0, **facts})


def write_inputs(folder: Path) -> None:
    random.seed(0)
    for side, *lengths in (4, 10, 1000, 1_000_000), (16, 1000, 10_000), (32, 1000):
        write_chip(folder, side, *lengths)
    for runs, readings in (1, 600), (1, 288_000), (10_000, 5):
        write_lines(folder / f"{runs}-{readings}.log", log_lines(runs, readings))
    tasks = (
        f"{task / 48:.3f},{random.uniform(0.02, 0.18):.3f},{random.choice([5, 12])}"
        if task
        else "arrival_s,work_s,watts"
        for task in range(1_000_001)
    )
    write_lines(folder / "tasks.csv", tasks)


def cost(command: str, folder: Path) -> list[str]:
    cache = "env", f"COREWISE_CACHE={folder / 'cache'}"
    found = cost_of(*cache, *COREWISE, "thermal", *command.split(), cwd=folder, stderr=subprocess.DEVNULL)
    return [f"{found.cpu_seconds:.2f}", f"{found.peak_megabytes:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only the rows that have one of these")
    words = parser.parse_args().words or [""]
    with TemporaryDirectory() as name:
        write_inputs(folder := Path(name))
        # The first also compiles the simulator.
        twice = (
            [each, *(cost(f"compare -s {each} --seed 0", folder)[0] for _ in range(2))] for each in CATALOGUE
        )
        print_table(["compare, one seed", "first use, CPU s", "later"], [twice])
        chosen = (row for row in COMMANDS if any(word in row for word in words))
        print_table(["", "CPU s", "MB"], [([row, *cost(COMMANDS[row], folder)] for row in chosen)])


if __name__ == "__main__":
    main()
