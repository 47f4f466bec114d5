"""Time corewise beside ChampSim and Pythia's simulator, in CPU seconds, on the same instructions.

Start-up is measured by a run of a few instructions, stated apart, and left out of every rate. The peers
read the traces as given, and corewise reads them as .cwt. The time of the xz process that feeds
Pythia's simulator is not charged to it.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

from processes import COREWISE, cost_of

from corewise.machine.loading import load_machine
from corewise.report.table import print_table
from corewise.settings import parse_count
from corewise.studies.policies.prefetchers import parse_choices
from corewise.studies.prefetching.runner import Plan, run_plan
from corewise.traces import open_trace, save_trace

REPEATS = 3
FEW = 100


def corewise_command(trace: Path, *options: object) -> list[object]:
    return [*COREWISE, "run", trace, "--json", *options]


def corewise_seconds(trace: Path, prefetcher: str, warmup: int, instructions: int) -> float:
    plan = Plan([trace], {prefetcher: parse_choices(prefetcher)}, load_machine(), [0], warmup, instructions)
    seconds = []
    for _ in range(1 + REPEATS):
        start = time.process_time()
        run_plan(plan, workers=1)
        seconds.append(time.process_time() - start)
    return median(seconds[1:])


def compare_rates(arguments: argparse.Namespace, folder: Path) -> None:
    def pythia(config: str):
        return lambda trace, warmup, count: [
            *(arguments.pythia, f"--warmup_instructions={warmup}", f"--simulation_instructions={count}"),
            *["--l2c_prefetcher_types=scooby"] * (config == "pythia.ini"),
            *(f"--config={arguments.pythia_configs / config}", "-traces", trace),
        ]

    peers = {
        "ChampSim": lambda trace, warmup, count: [arguments.champsim, "-w", warmup, "-i", count, trace],
        "Pythia's": pythia("nopref.ini"),
        "with Pythia": pythia("pythia.ini"),
    }
    window, ours = (arguments.warmup, arguments.instructions), ("none", "sarsa-dqn")
    start_up = {
        name: cost_of(*peer(arguments.traces[0], FEW, FEW)).cpu_seconds for name, peer in peers.items()
    }
    rates = {}
    for trace in arguments.traces:
        save_trace(open_trace(trace).head(sum(window)), folder / "trace.cwt")
        seconds = {
            name: cost_of(*peer(trace, *window)).cpu_seconds - start_up[name] for name, peer in peers.items()
        }
        seconds |= {name: corewise_seconds(folder / "trace.cwt", name, *window) for name in ours}
        rates[trace.name.partition(".")[0]] = {
            name: sum(window) / each / 1e6 for name, each in seconds.items()
        }
    rates["geometric mean"] = {name: geometric_mean(row[name] for row in rates.values()) for name in seconds}
    pairs = [("none", "ChampSim"), ("none", "Pythia's"), ("sarsa-dqn", "with Pythia")]
    rows = [
        [trace, *(f"{rate:.3g}" for rate in row.values()), *(f"{row[a] / row[b]:.0f}x" for a, b in pairs)]
        for trace, row in rates.items()
    ]
    print_table(["M instructions a second", *seconds, *(f"{a} / {b}" for a, b in pairs)], [rows])
    few = corewise_command(folder / "trace.cwt", "--warmup", FEW, "--instructions", FEW)
    start_up["corewise"] = median(cost_of(*few).cpu_seconds for _ in range(REPEATS))
    print("start-up seconds:", json.dumps({name: round(each, 2) for name, each in start_up.items()}))


def compare_whole_processes(champsim: Path, trace: Path) -> None:
    length = sum(map(len, open_trace(trace).batches()))
    ours = median(cost_of(*corewise_command(trace)).cpu_seconds for _ in range(REPEATS))
    theirs = cost_of(champsim, "-w", length // 5, "-i", length - length // 5, trace).cpu_seconds
    print(f"whole process, {length:,} instructions from {trace.name}: {theirs / ours:.0f}x")
    print(f"  corewise: {ours:.2f} s, ChampSim: {theirs:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="+", type=Path, help="ChampSim traces, as .xz")
    parser.add_argument("--champsim", type=Path, required=True, help="its default machine, no prefetcher")
    parser.add_argument("--pythia", type=Path, required=True, help="with the multi L2 prefetcher")
    parser.add_argument("--pythia-configs", type=Path, required=True, help="holds nopref.ini and pythia.ini")
    parser.add_argument("--whole", type=Path, help="a long trace, to time whole processes on")
    parser.add_argument("--warmup", type=parse_count, default="1M")
    parser.add_argument("--instructions", type=parse_count, default="2M")
    arguments = parser.parse_args()
    if arguments.whole:
        compare_whole_processes(arguments.champsim, arguments.whole)
    with TemporaryDirectory() as folder:
        compare_rates(arguments, Path(folder))


if __name__ == "__main__":
    main()
