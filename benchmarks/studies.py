"""What `corewise study` costs beyond its simulations: with two workers, and for many tiny runs."""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from corewise.studies.files import DEMO_TRACES
from corewise.studies.prefetching.runner import run_plan
from corewise.studies.prefetching.study_file import load_study


def timed(study: Path, folder: str, *options: str) -> tuple[float, float]:
    """Wall and CPU seconds of the whole command, its workers and its report included."""

    def cpu_seconds() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    command = [sys.executable, "-m", "corewise", "study", study, "-o", study.with_name(folder), *options]
    wall, cpu = time.perf_counter(), cpu_seconds()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - wall, cpu_seconds() - cpu


def write(study: Path, prefetchers: str, seeds: int, window: str = "") -> None:
    study.write_text(
        f"traces = ['{DEMO_TRACES}/*.cwt']\nprefetchers = {prefetchers}\nseeds = {[*range(seeds)]}\n{window}"
    )


def scaling(study: Path, seeds: int) -> None:
    write(study, "['sms', 'context', 'sarsa-dqn']", seeds)
    timed(study, "compiling", "--instructions", "1k")
    one, two = timed(study, "one", "-j", "1"), timed(study, "two", "-j", "2")
    for workers, (wall, cpu) in enumerate([one, two], 1):
        print(f"{12 * seeds} runs, -j {workers}: {wall:.1f} s, {cpu:.1f} CPU s")
    print(f"two workers are {one[0] / two[0]:.2f} times as fast as one")


def overhead(study: Path, runs: int, options: list[str]) -> None:
    sweep, window = f"[{{ name = 'next-line', degree = {[*range(1, 32)]} }}]", "instructions = 1000"
    write(study, sweep, 1, window)
    plan = load_study(str(study))
    run_plan(plan, workers=1)
    started = time.process_time()
    each_seed = len(run_plan(plan, workers=1))
    alone_ms = 1000 * (time.process_time() - started) / each_seed
    write(study, sweep, seeds := -(-runs // each_seed), window)
    runs = seeds * each_seed
    print(f"one run of 1,250 instructions, on a thread and not stored: {alone_ms:.1f} CPU ms")
    for title in "from nothing", "resumed":
        wall, cpu = timed(study, "tiny", *options)
        print(f"{runs:,} runs, {title}: {1000 * wall / runs:.1f} ms each, {1000 * cpu / runs:.1f} CPU ms")
    print(f"report.html: {(study.with_name('tiny') / 'report.html').stat().st_size / 1e6:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["scaling", "overhead"])
    parser.add_argument("--seeds", type=int, default=120, help="for scaling: 12 runs each")
    parser.add_argument("--runs", type=int, default=10_000, help="for overhead")
    parser.add_argument("--cluster", help="for overhead; the CPU time is then the client's alone")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        study = Path(folder, "study.toml")
        if arguments.what == "scaling":
            scaling(study, arguments.seeds)
        else:
            overhead(
                study, arguments.runs, ["--cluster", arguments.cluster] if arguments.cluster else ["-j", "1"]
            )


if __name__ == "__main__":
    main()
