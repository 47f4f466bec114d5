"""Compare mixes with multi-core ChampSim's, and their speed with one core's."""

import argparse
import re
import subprocess
import time
from dataclasses import replace
from itertools import count
from pathlib import Path
from statistics import fmean, harmonic_mean

from corewise.machine.loading import load_machine
from corewise.machine.machine import Machine
from corewise.machine.measurement import measure
from corewise.machine.multicore.mix import Mix
from corewise.report.table import print_table
from corewise.settings import parse_count
from corewise.studies.policies.prefetchers import parse_choices
from corewise.traces import open_trace
from corewise.traces.trace import Trace


def name_of(paths: list[Path]) -> str:
    return "+".join(path.name.partition(".")[0] for path in paths)


def both_ipcs(
    paths: list[Path], prefetcher: str, binary: str, arguments: argparse.Namespace
) -> tuple[list[float], list[float]]:
    """Ours and theirs. ChampSim's quicker cores overrun their warm-up, so ours warm up as far."""

    def by_core(event: str) -> list[tuple[int, ...]]:
        found = re.findall(rf"{event} CPU (\d+) instructions: (\d+) cycles: (\d+)", log.read_text())
        return sorted(tuple(map(int, numbers)) for numbers in found)

    log = arguments.keep / f"{name_of(paths)}.{prefetcher}.log"
    if not log.exists():
        command = [binary, "-w", arguments.warmup, "-i", arguments.instructions, "--", *paths]
        log.write_bytes(subprocess.check_output([str(word) for word in command]))
    mix = built([endless(open_trace(path)) for path in paths], prefetcher, arguments)
    mix.warm_up([instructions for _, instructions, _ in by_core("Warmup complete")])
    cores = mix.measure(arguments.instructions)
    theirs = [instructions / cycles for _, instructions, cycles in by_core("Simulation finished")]
    return [core["ipc"] for core in cores], theirs


def endless(trace: Trace) -> Trace:
    """ChampSim starts a trace again at its end, and here both must run the same instructions."""
    return replace(trace, batches=lambda: (batch for _ in count() for batch in trace.batches()))


def built(traces: list[Trace], prefetcher: str, arguments: argparse.Namespace) -> Mix:
    config, choices = load_machine(arguments.machine).config, parse_choices(prefetcher)
    return Mix(config, traces, lambda: [each.install(0) for each in choices])


def agreement(arguments: argparse.Namespace) -> None:
    """Both simulators' speed-ups are over their own runs of the mix with no prefetcher."""
    binaries = dict(pair.split("=", 1) for pair in arguments.champsim)
    rows, sizes = [], {name: [] for name in ("a core's IPC", "sum of IPCs", "weighted", "harmonic")}
    for paths in arguments.mix:
        ours, theirs = {}, {}
        for name, binary in binaries.items():
            ours[name], theirs[name] = both_ipcs(paths, name, binary, arguments)
        for name in binaries:
            cores = [our / their - 1 for our, their in zip(ours[name], theirs[name], strict=True)]
            errors = {"sum of IPCs": sum(ours[name]) / sum(theirs[name]) - 1}
            if name != "none":
                our, their = (
                    [a / b for a, b in zip(each[name], each["none"], strict=True)] for each in (ours, theirs)
                )
                errors["weighted"] = sum(our) / sum(their) - 1
                errors["harmonic"] = harmonic_mean(our) / harmonic_mean(their) - 1
            sizes["a core's IPC"] += map(abs, cores)
            for key, error in errors.items():
                sizes[key].append(abs(error))
            texts = [
                " ".join(f"{error:+6.1%}" for error in cores),
                *(f"{error:+.1%}" for error in errors.values()),
            ]
            rows.append([f"{name_of(paths)} {name}", *texts])
    totals = [
        [title, *(f"{of(each):.1%}" if each else "" for each in sizes.values())]
        for title, of in (("mean", fmean), ("worst", max))
    ]
    print_table(["error", *sizes], [rows, totals])


def speed(arguments: argparse.Namespace) -> None:
    """Each trace runs alone just the instructions that it ran in the mix. Times are the best of three."""

    def seconds(paths: list[Path], prefetcher: str) -> tuple[float, float, int]:
        mix, start = built([open_trace(path) for path in paths], prefetcher, arguments), time.process_time()
        mix.warm_up([arguments.warmup] * len(paths))
        mix.measure(arguments.instructions)
        together, alone = time.process_time() - start, 0.0
        for trace, core in zip(mix.traces, mix.cores, strict=True):
            installed = [each.install(0) for each in parse_choices(prefetcher)]
            machine, start = (
                Machine(load_machine(arguments.machine).config, trace, installed),
                time.process_time(),
            )
            measure(machine, trace.head(core.instructions), arguments.warmup)
            alone += time.process_time() - start
        return together, alone, sum(core.instructions for core in mix.cores)

    rows = []
    for paths in arguments.mix:
        for prefetcher in arguments.speed:
            together, alone, total = map(
                min, zip(*(seconds(paths, prefetcher) for _ in range(3)), strict=True)
            )
            rates = (f"{total / each / 1e6:.1f}" for each in (together, alone))
            rows.append([f"{name_of(paths)} {prefetcher}", *rates, f"{alone / together:.2f}"])
    print_table(["million instructions a second", "mix", "one core", "ratio"], [rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mix", action="append", nargs="+", type=Path, required=True, metavar="TRACE")
    task = parser.add_mutually_exclusive_group(required=True)
    task.add_argument("--champsim", action="append", metavar="PREFETCHER=BINARY", help="one must be none's")
    task.add_argument("--speed", action="append", metavar="PREFETCHER")
    parser.add_argument(
        "--keep", type=Path, default=Path(), help="ChampSim's results go here, and are used again"
    )
    parser.add_argument("-m", "--machine", default="champsim")
    parser.add_argument("--warmup", type=parse_count, default="500k")
    parser.add_argument("--instructions", type=parse_count, default="300k")
    arguments = parser.parse_args()
    (speed if arguments.speed else agreement)(arguments)


if __name__ == "__main__":
    main()
