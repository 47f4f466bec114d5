"""What to run, and how."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from corewise.children import SHELL
from corewise.errors import InputError
from corewise.thermal.text import numbered_lines
lazy from corewise.thermal.scheduler import Scheduler
lazy from corewise.thermal.view import Topology

MOST_JOBS = 1_000_000
# Linux passes no longer argument to a program.
MOST_COMMAND_BYTES = 128 * 1024 - 1


class Choice(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def settings(self) -> dict[str, Any]: ...
    def build(self, topology: Topology, seed: int) -> Scheduler: ...


@dataclass(frozen=True)
class Plan:
    jobs: dict[int, list[str]]
    """Each job's arguments, by its line in the file of jobs."""
    scheduler: str
    load_scheduler: Callable[[], Choice]
    """Slow, so it is called only once the first job is on its way."""
    note: Callable[[str], None]
    from_file: bool = False
    parallel: int = 1
    cpus_per_job: int | None = None
    simulate: bool = False
    pairs: int = 0
    """If not 0, run everything this many times with the scheduler and as many without."""
    input_file: Path | None = None

    @property
    def digest(self) -> str:
        """The same for two runs only if they do the same work, so that their figures can be compared."""
        setting = Path("/proc/self/cwd").readlink(), self.input_file, sorted(os.sched_getaffinity(0))
        work = list(self.jobs.values()), min(self.parallel, len(self.jobs)), self.cpus_per_job
        return hashlib.sha256(ascii((setting, work)).encode()).hexdigest()[:8]

    @property
    def rounds(self) -> list[tuple[int | None, bool]]:
        """Those of a comparison: the pair of each, and whether it is scheduled.

        A first round in no pair warms the chip and the caches, and the order ABBA cancels a steady drift.
        """
        orders = (False, True), (True, False)
        paired = [(pair, scheduled) for pair in range(self.pairs) for scheduled in orders[pair % 2]]
        return [(None, False), *paired]


def read_jobs(path: Path) -> dict[int, list[str]]:
    """A shell command a line."""
    jobs: dict[int, list[str]] = {}
    for number, line in numbered_lines(path):
        command = line.rstrip("\n")
        if not command.strip() or command.lstrip().startswith("#"):
            continue
        if "\0" in command:
            raise InputError(f"{path}:{number}: holds a NUL character; save the file as UTF-8")
        # Run alone, the first half of a command may do something quite different.
        if (len(command.rstrip()) - len(command.rstrip().rstrip("\\"))) % 2:
            raise InputError(f"{path}:{number}: ends in a backslash, but a job is one line")
        if len(command.encode()) > MOST_COMMAND_BYTES or len(jobs) == MOST_JOBS:
            raise InputError(
                f"{path}:{number}: the limits are {MOST_JOBS:,} jobs of {MOST_COMMAND_BYTES:,} bytes"
            )
        jobs[number] = [SHELL, "-c", command]
    if not jobs:
        raise InputError(f"{path}: holds no jobs")
    return jobs
