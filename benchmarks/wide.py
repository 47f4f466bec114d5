"""Time every command that takes a trace, every format and every prefetcher, in CPU seconds.

The commands run on recordings of a join in sqlite3, which must be installed.
"""

import argparse
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from processes import COREWISE, Cost, cost_of
from recorder import PROGRAMS

from corewise.report.table import print_table
from corewise.settings import parse_count

STEADY = "2G"  # By then the table is built.
FEW = "10k"
SUFFIXES = ".cwt", ".raw", ".zst", ".gz", ".xz", ".bz2"


def command_costs(length: str, folder: Path, only: list[str], cold: bool = False) -> dict[str, Cost]:
    window = ["--count", length] + ["--skip", STEADY] * (length != FEW)
    commands = {
        "record": ["-o", "join.cwt", "--force", "--kill", *window, *PROGRAMS["sqlite3"]],
        "info": ["join.cwt"],
        "convert": ["join.cwt", "copy.cwt", "--force"],
        "run": ["join.cwt"],
        "run --l1d berti": ["join.cwt"],
        "explain -p berti": ["join.cwt"],
    }
    costs = {}
    for name, words in commands.items():
        if name == "record" or name in (only or commands):
            cache = ["env", f"COREWISE_CACHE={folder / name}"] * cold
            costs[name] = cost_of(
                *cache, *COREWISE, *name.split(), *words, cwd=folder, stderr=subprocess.DEVNULL
            )
    return costs


def commands(arguments: argparse.Namespace, folder: Path) -> None:
    costs = partial(command_costs, folder=folder, only=arguments.only)
    costs(FEW)
    columns = {f"{FEW}, cold": costs(FEW, cold=True)} if arguments.cold else {}
    columns |= {length: costs(length) for length in (FEW, *arguments.lengths)}
    rows = [
        [name, *("{:.2f} s, {:.0f} MB".format(*column[name]) for column in columns.values())]
        for name in columns[FEW]
    ]
    print_table(["instructions", *columns], [rows])


def seconds_of(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def formats(arguments: argparse.Namespace, folder: Path) -> None:
    """The traces lose their optional parts first, so that every format holds the same."""
    from corewise.traces import open_trace, save_trace
    from corewise.traces.summary import summarise

    figures = {suffix: [] for suffix in SUFFIXES}
    for path in arguments.traces:
        save_trace(open_trace(path).head(arguments.instructions), folder / "plain")
        save_trace(open_trace(folder / "plain"), folder / "plain.cwt")
        for suffix, rows in figures.items():
            copy = folder / f"copy{suffix}"
            writing = seconds_of(partial(save_trace, open_trace(folder / "plain.cwt"), copy))
            reading = seconds_of(partial(summarise, open_trace(copy)))
            rates = (arguments.instructions / each / 1e6 for each in (reading, writing))
            rows.append([*rates, copy.stat().st_size / arguments.instructions])
    means = [
        [suffix, *(f"{geometric_mean(column):.3g}" for column in zip(*rows, strict=True))]
        for suffix, rows in figures.items()
    ]
    print_table(["M instructions a second", "reading", "writing", "bytes each"], [means])


def prefetchers(arguments: argparse.Namespace, folder: Path) -> None:
    from corewise.machine.loading import load_machine
    from corewise.prefetchers import CATALOGUE
    from corewise.studies.policies.prefetchers import NO_PREFETCHER, parse_choices
    from corewise.studies.prefetching.runner import Plan, run_plan

    def seconds(path: Path, name: str, instructions: int) -> float:
        plan = Plan([path], {name: parse_choices(name)}, load_machine(), [0], 0, instructions)
        return seconds_of(partial(run_plan, plan, workers=1))

    rows = []
    for name in arguments.only or [NO_PREFETCHER, *CATALOGUE]:
        seconds(arguments.traces[0], name, 1)
        rates = [
            arguments.instructions / seconds(path, name, arguments.instructions) / 1e6
            for path in arguments.traces
        ]
        rows.append([name, *(f"{rate:.1f}" for rate in (geometric_mean(rates), min(rates), max(rates)))])
    print_table(["M instructions a second", "geometric mean", "least", "most"], [rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    tasks = parser.add_subparsers(required=True)
    for task in commands, formats, prefetchers:
        options = tasks.add_parser(task.__name__)
        options.set_defaults(task=task)
        if task is commands:
            options.add_argument("lengths", nargs="*", help="of the recordings, such as 20M")
            options.add_argument("--cold", action="store_true", help="also with nothing compiled")
        else:
            options.add_argument("traces", nargs="+", type=Path)
            options.add_argument("--instructions", type=parse_count, default="3M")
        if task is not formats:
            options.add_argument("--only", action="append", metavar="ROW")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        arguments.task(arguments, Path(folder))


if __name__ == "__main__":
    main()
