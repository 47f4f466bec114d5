"""The one path behind `run`, `compare`, `demo` and `study`: a plan goes in, and results come out."""

import os
import platform
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from corewise import __version__
from corewise.errors import InputError
from corewise.machine.loading import LoadedMachine
from corewise.machine.machine import Machine
from corewise.machine.measurement import Result, measure
from corewise.prefetchers import CATALOGUE
from corewise.studies.choices import NO_PREFETCHER, Choice
from corewise.studies.energy import energy_of
from corewise.studies.journal import kept
from corewise.studies.policies import blamed_on
from corewise.studies.progress import Progress
from corewise.traces import cwt, cwt_writer, open_trace
from corewise.traces.footprint import first_touches
from corewise.traces.trace import Trace

Item = TypeVar("Item")

WARM_UP_SHARE = Fraction(1, 5)


@dataclass(frozen=True)
class Plan:
    """Every trace with every entry of `prefetchers` (by its name as typed) and every seed.

    `warmup` overrides `warmup_share`. `groups` names the sets of traces that a report averages apart.
    """

    traces: Sequence[Path]
    prefetchers: dict[str, list[Choice]]
    machine: LoadedMachine
    seeds: Sequence[int] = (0,)
    warmup: int | None = None
    instructions: int | None = None
    warmup_share: Fraction = WARM_UP_SHARE
    groups: Mapping[Path, Sequence[str]] = field(default_factory=dict)
    journal: Path | None = None

    def with_baseline(self) -> "Plan":
        others = {name: choices for name, choices in self.prefetchers.items() if choices}
        return replace(self, prefetchers={NO_PREFETCHER: []} | others)


def run_plan(plan: Plan, progress: Progress | None = None, workers: int | None = None) -> list[Result]:
    """Compiled code and decompression release the GIL, so threads use all the cores."""
    progress = progress or Progress()
    if plan.instructions == 0:
        raise InputError("there is nothing to measure in 0 instructions")
    traces = [_window(open_trace(path), plan) for path in dict.fromkeys(plan.traces)]
    _check(plan, traces)
    with TemporaryDirectory(prefix="corewise-") as folder, parallel(workers, progress) as each:
        progress.begin("Reading", None)
        traces = each(
            lambda index: _staged(traces[index], Path(folder, str(index)), progress), range(len(traces))
        )
        for trace in traces:
            _warmup(plan, trace)
        jobs = [(trace, name, seed) for seed in plan.seeds for trace in traces for name in plan.prefetchers]
        progress.begin("Simulating", sum(trace.instructions or 0 for trace, _, _ in jobs))
        results = each(lambda job: _simulate(plan, progress, *job), jobs)
        if len(plan.prefetchers) > 1:
            progress.begin("Counting first touches", sum(trace.instructions or 0 for trace in traces))
            counts = each(lambda trace: first_touches(progress.watched(trace), _warmup(plan, trace)), traces)
            touches = dict(zip((trace.name for trace in traces), counts, strict=True))
            for run in results:
                run["first_touches"] = touches[run["trace"]]
    baselines = {(run["trace"], run["seed"]): run for run in results if run["prefetcher"] == NO_PREFETCHER}
    for run in results:
        run["energy"] = energy_of(run)
        if baseline := baselines.get((run["trace"], run["seed"])):
            run["speedup"] = run["ipc"] / baseline["ipc"]
    return results


@contextmanager
def parallel(workers: int | None, progress: Progress) -> Iterator[Callable[..., list[Any]]]:
    def each(function: Callable[[Item], Any], items: Sequence[Item]) -> list[Any]:
        futures = [pool.submit(function, item) for item in items]
        finished = wait(futures, return_when=FIRST_EXCEPTION).done
        return [future.result() for future in futures if future in finished]

    pool = ThreadPoolExecutor(workers or _cores())
    try:
        yield each
    except BaseException:
        progress.cancelled.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _window(trace: Trace, plan: Plan) -> Trace:
    if plan.instructions is None:
        return trace
    return trace.head(_warmup(plan, trace) + plan.instructions)


def _warmup(plan: Plan, trace: Trace) -> int:
    share = plan.warmup_share
    if plan.instructions is not None:
        return int(plan.instructions * share / (1 - share)) if plan.warmup is None else plan.warmup
    assert trace.instructions
    if plan.warmup is not None and plan.warmup >= trace.instructions:
        raise InputError(
            f"{trace.name}: has {trace.instructions:,} instructions, "
            f"so a warm-up of {plan.warmup:,} leaves none to measure"
        )
    return int(trace.instructions * share) if plan.warmup is None else plan.warmup


def _check(plan: Plan, traces: list[Trace]) -> None:
    """Find the mistakes that do not need a trace to be read, before any is."""
    for choices in filter(None, plan.prefetchers.values()):
        installed = [choice.install(seed=0) for choice in choices]
        Machine(plan.machine.config, traces[0], installed)
        for each in installed:
            for trace in traces[1:]:
                each.parts_from(trace)


def _staged(trace: Trace, path: Path, progress: Progress) -> Trace:
    """ChampSim's files are slow to read and do not state their length, so each is read once, into `.cwt`."""
    if trace.format.startswith("cwt"):
        return trace
    try:
        with path.open("wb") as file:
            cwt_writer.write(progress.watched(trace), file, level=1)
    except OSError as error:
        raise InputError(f"{path.parent}: {error.strerror}; set TMPDIR to a folder with more room") from None
    return replace(cwt.read(path), name=trace.name)


def _simulate(plan: Plan, progress: Progress, trace: Trace, name: str, seed: int) -> Result:
    def simulate() -> Result:
        with blamed_on(*(choice.name for choice in choices)):
            machine = Machine(plan.machine.config, trace, [choice.install(seed) for choice in choices], seed)
            return measure(machine, progress.watched(trace), warmup)

    choices, warmup = plan.prefetchers[name], _warmup(plan, trace)
    run = {"trace": trace.name, "groups": list(plan.groups.get(Path(trace.name), ())), "prefetcher": name}
    settings = {
        "machine": {"name": plan.machine.name, **plan.machine.config.model_dump()},
        "prefetchers": [{"name": choice.name, **choice.settings} for choice in choices],
    }
    # A user's prefetcher may depend on any file, so its runs are never taken from the journal.
    if plan.journal and all(choice.name in CATALOGUE for choice in choices):
        facts = seed, warmup, trace.instructions, settings, versions()
        result = kept(plan.journal, Path(trace.name), facts, simulate)
    else:
        result = simulate()
    return run | {"seed": seed, "warmup": warmup, **result, "settings": settings, "versions": versions()}


@cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "numba", "llvmlite")}
    return {"corewise": __version__, "python": platform.python_version(), **libraries}
