import os
import sys
from contextlib import ExitStack, redirect_stdout, suppress
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from corewise.cli.output import show
from corewise.cli.thermal.options import Root, SensorMap
from corewise.errors import InputError, printable
lazy from corewise.children import end_as
lazy from corewise.host.child import become
lazy from corewise.host.feed import input_file, repeated_input
lazy from corewise.host.launcher import Launcher
lazy from corewise.host.log import Log
lazy from corewise.host.plan import Choice, Plan, read_jobs
lazy from corewise.host.processes import can_watch
lazy from corewise.host.results import read_results
lazy from corewise.host.sensing.hardware import Hardware
lazy from corewise.schedulers import CATALOGUE
lazy from corewise.studies.policies.schedulers import parse_scheduler

MOST_PARALLEL = 1024


def run(
    command: Annotated[list[str] | None, typer.Argument(metavar="[-- PROGRAM [ARG]...]")] = None,
    scheduler: Annotated[
        str, typer.Option("-s", "--scheduler", metavar="S", help="NAME, NAME:KEY=VALUE,... or FILE.py:CLASS.")
    ] = "predictive",
    jobs: Annotated[Path | None, typer.Option(metavar="FILE", help="Shell commands, one a line.")] = None,
    parallel: Annotated[
        int | None,
        typer.Option(
            "-P",
            "--parallel",
            min=1,
            max=MOST_PARALLEL,
            metavar="N",
            help="Jobs at a time. [default: fill the CPUs]",
        ),
    ] = None,
    cpus_per_job: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Pin each job to N CPUs before it starts.")
    ] = None,
    pairs: Annotated[
        int | None,
        typer.Option(
            "--ab", min=1, max=1000, metavar="N", help="After a warm-up, run N times with S and N without."
        ),
    ] = None,
    log: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Append decisions and temperatures, for report.")
    ] = None,
    simulate: Annotated[
        bool, typer.Option("--simulate", help="Take temperatures from the model, under the real load.")
    ] = False,
    root: Root = Path("/"),
    sensor_map: SensorMap = None,
) -> None:
    """Run real programs where a scheduler puts them."""
    if sys.platform != "linux":
        raise InputError("live mode needs Linux")
    if bool(command) == bool(jobs):
        raise InputError("give either --jobs FILE or -- PROGRAM")
    load, cpus = cache(partial(_choice, scheduler)), len(os.sched_getaffinity(0))
    if scheduler not in CATALOGUE:
        load()  # It may hold a mistake, which must come to light before any job runs.
    if cpus_per_job and cpus_per_job * (parallel or 1) > 4 * MOST_PARALLEL:
        raise InputError(f"--cpus-per-job times --parallel is at most {4 * MOST_PARALLEL:,}")
    if cpus_per_job and cpus_per_job > cpus:
        raise InputError(f"--cpus-per-job {cpus_per_job}: only {cpus} CPUs may be used here")
    plan = Plan(
        jobs=read_jobs(jobs) if jobs else {1: command or []},
        scheduler=scheduler,
        load_scheduler=load,
        note=_aside,
        from_file=bool(jobs),
        parallel=parallel or cpus // (cpus_per_job or 1),
        cpus_per_job=cpus_per_job,
        simulate=simulate,
        pairs=pairs or 0,
        input_file=input_file(),
    )
    hardware = _hardware(plan, root, sensor_map, log)
    end_as((_compare if pairs else _launch)(plan, hardware, log))


def _aside(text: str) -> None:
    """A closed or full standard error must not cost a job."""
    if sys.stderr:
        with suppress(OSError):
            os.write(sys.stderr.fileno(), f"{printable(text)}\n".encode(errors="backslashreplace"))


def _choice(typed: str) -> Choice:
    """Naming `parse_scheduler` in the launcher would import it there, and delay the jobs."""
    return parse_scheduler(typed)


def _hardware(plan: Plan, root: Path, sensor_map: Path | None, log: Path | None) -> Hardware | None:
    """None, after saying why, if nothing can be scheduled here."""
    if not can_watch():
        lack = "this kernel does not show processes' children and waiting times"
    elif root == Path("/") and not Path("/sys/devices/system/cpu/cpu0").exists():
        lack = "/sys lists no CPUs"
    else:
        hardware = Hardware(root, sensor_map)
        if plan.simulate or hardware.has_readings:
            return hardware
        lack = "no usable CPU temperature sensors"
    if plan.pairs:
        raise InputError(f"--ab has nothing to compare: {lack}")
    _aside(f"corewise: {lack}; running unpinned" + f", and writing nothing to {log}" * bool(log))
    return None


def _launch(plan: Plan, hardware: Hardware | None, log_path: Path | None) -> int:
    if not hardware and not plan.from_file:
        become(plan.jobs[1], _aside)
    return Launcher(plan, hardware, Log(log_path if hardware else None)).run()


def _compare(plan: Plan, hardware: Hardware | None, log_path: Path | None) -> int:
    with ExitStack() as scratch:
        log_path = log_path or Path(scratch.enter_context(TemporaryDirectory())) / "ab.log"
        with repeated_input() as rewind:
            log = Log(log_path)
            status = Launcher(plan, hardware, log).compare(rewind)
        if not status:
            with redirect_stdout(sys.stderr):  # Standard output is the jobs'.
                show(read_results(log_path, log.run))
    return status
