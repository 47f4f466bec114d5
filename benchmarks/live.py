"""What live mode costs: its start, its decisions, its supervision, and the run time of your own commands.

It uses simulated temperatures, so that it runs on any Linux machine. Run it on an idle one.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from corewise.report.table import print_table

REPEATS = 7
SPIN = [sys.executable, "-c", "import time\nend = time.time() + 10\nwhile time.time() < end: pass"]


def live(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "corewise", "thermal", "run", "--simulate", *map(str, arguments)]


def start_seconds(*options: object) -> float:
    before = time.time()
    return float(subprocess.check_output(live(*options, "--", "date", "+%s.%N"))) - before


def logged(folder: Path, *arguments: object) -> list[dict]:
    log = folder / "log"
    log.unlink(missing_ok=True)
    subprocess.run(live("--log", log, *arguments), check=True)
    return [json.loads(line) for line in log.read_text().splitlines()]


def costs(scheduler: str, folder: Path) -> list[str]:
    jobs = folder / "jobs"
    jobs.write_text("sleep 0.02\n" * 200)
    records = logged(folder, "-s", scheduler, "--cpus-per-job", 1, "--jobs", jobs)
    decisions_us = [record["decision_us"] for record in records if "decision_us" in record]
    first, *_, last = logged(folder, "-s", scheduler, "--", *SPIN)
    starts = (
        median(start_seconds("-s", scheduler, *options) for _ in range(REPEATS))
        for options in ([], ["--cpus-per-job", 1])
    )
    return [
        scheduler,
        *(f"{seconds:.2f}" for seconds in starts),
        f"{median(decisions_us):.0f}",
        f"{quantiles(decisions_us, n=100)[-1]:.0f}",
        f"{last['supervision_cpu_s'] / (last['s'] - first['s']):.2%}",
    ]


def slowdown(command: str) -> list[str]:
    def seconds(arguments: list[str]) -> float:
        before = time.monotonic()
        subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL)
        return time.monotonic() - before

    words = shlex.split(command)
    alone, under = zip(*((seconds(words), seconds(live("--", *words))) for _ in range(3)), strict=True)
    return [command, f"{median(alone):.2f}", f"{median(under):.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", help="each is timed alone and under predictive, in turn")
    parser.add_argument("-s", "--scheduler", action="append", default=[])
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        os.environ["COREWISE_STATE"] = folder
        if arguments.scheduler:
            heading = ["", "start s", "pinned start s", "decision us", "99% us", "supervision"]
            print_table(heading, [[costs(name, Path(folder)) for name in arguments.scheduler]])
        if arguments.commands:
            print_table(["", "alone s", "scheduled s"], [map(slowdown, arguments.commands)])


if __name__ == "__main__":
    main()
