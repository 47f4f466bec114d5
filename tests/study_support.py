"""Small studies, and prefetchers that misbehave on request."""

import shutil
import time
from dataclasses import replace

from support import DATA, SQLITE

from corewise.studies.prefetching.runner import run_plan
from corewise.studies.prefetching.study_file import load_study

CHASE = DATA / "micro" / "chase_l2.champsimtrace.xz"
# Plain Python, so nothing is compiled. Each run that starts leaves a line in `log`.
AHEAD = """
import os, signal, time
from pathlib import Path
from corewise.machine.prefetcher import Prefetcher
from {helper} import STEP

class Ahead(Prefetcher):
    def __init__(self, degree: int = 1, fault: str = "", seed: int = 0):
        self.degree, self.fault, self.seed, self.started = degree, fault, seed, False

    def on_access(self, access):
        if not self.started:
            self.started = True
            print("a policy may print")
            with open({log!r}, "a") as log:
                log.write(f"{{self.degree}} {{self.seed}} {{os.getpid()}} {{os.getppid()}}\\n")
            if self.fault == "raise" and self.seed == 1:
                raise KeyError("lost")
            if self.fault == "crash" and self.seed == 1:
                os.kill(os.getpid(), signal.SIGKILL)
            while self.fault == "wait" and self.seed == 1 and not Path({log!r} + ".go").exists():
                time.sleep(0.02)
        access.prefetch(access.line + STEP * self.degree)
"""


def write_study(folder, text):
    """With a trace `a.cwt`, and `ahead.py`, which imports the module that this returns."""
    helper = folder / f"helper_{folder.name}.py"
    helper.write_text("STEP = 1\n")
    shutil.copy(SQLITE, folder / "a.cwt")
    (folder / "ahead.py").write_text(AHEAD.format(helper=helper.stem, log=str(folder / "log")))
    (folder / "log").touch()
    (folder / "study.toml").write_text(f"warmup = 500\ninstructions = 4000\n{text}")
    return helper


def plan_of(folder, store="runs"):
    return replace(load_study(str(folder / "study.toml")), store=store and folder / store)


def study(folder, store="runs", **options):
    return run_plan(plan_of(folder, store), workers=1, **options)


def started(folder):
    """Degree, seed, process and parent of each run of Ahead so far."""
    return [tuple(map(int, line.split())) for line in (folder / "log").read_text().splitlines()]


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value
