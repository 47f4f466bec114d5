"""The one path behind `run`, `compare`, `demo` and `study`: a plan goes in, and results come out."""

import shutil
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from corewise.errors import InputError
from corewise.files import make_folder
from corewise.machine.loading import LoadedMachine
from corewise.machine.measurement import Result
from corewise.studies.baselines import compare_with_baselines
from corewise.studies.choices import NO_PREFETCHER, Choice
from corewise.studies.energy import energy_of
from corewise.studies.progress import Progress
from corewise.studies.running.runner import FailedRunsError, Runner, runner_for
from corewise.studies.running.store import content_digest
from corewise.studies.trace_jobs import FirstTouches, Simulation, Staging
from corewise.studies.window import WARM_UP_SHARE, Window, needs_staging
from corewise.traces.trace import Trace

MOST_RUNS = 100_000


class SimPoint(NamedTuple):
    program: str
    weight: float


@dataclass(frozen=True)
class Plan:
    """Every trace with every entry of `prefetchers` (by its name as typed), every machine and every seed.

    `warmup` overrides `warmup_share`. `groups` names the sets of traces that a report averages apart.
    With a `store`, runs are kept in that folder, and only those that it lacks are done.
    """

    traces: Sequence[Path]
    prefetchers: dict[str, list[Choice]]
    machine: LoadedMachine | list[LoadedMachine]
    seeds: Sequence[int] = (0,)
    warmup: int | None = None
    instructions: int | None = None
    warmup_share: Fraction = WARM_UP_SHARE
    groups: Mapping[Path, Sequence[str]] = field(default_factory=dict)
    simpoints: Mapping[Path, SimPoint] = field(default_factory=dict)
    store: Path | None = None

    @property
    def machines(self) -> list[LoadedMachine]:
        return self.machine if isinstance(self.machine, list) else [self.machine]

    def with_baseline(self) -> "Plan":
        others = {name: choices for name, choices in self.prefetchers.items() if choices}
        return replace(self, prefetchers={NO_PREFETCHER: []} | others)


def run_plan(
    plan: Plan, progress: Progress | None = None, workers: int | None = None, cluster: str | None = None
) -> list[Result]:
    """With a store, runs that fail stop no others, and `FailedRunsError` is raised at the end."""
    if len(plan.traces) * len(plan.prefetchers) * len(plan.machines) * len(plan.seeds) > MOST_RUNS:
        raise InputError(f"traces x prefetchers x machines x seeds is past the limit of {MOST_RUNS:,} runs")
    progress = progress or Progress()
    windows = [Window(path, plan.warmup, plan.instructions, plan.warmup_share) for path in plan.traces]
    traces = {window.path: window.open() for window in windows}
    with (
        _staging_folder(plan.store) as folder,
        runner_for(plan.store, progress, workers, cluster) as runner,
    ):
        windows = [
            _with_copy(window, traces[window.path], folder, number, by_content=bool(plan.store))
            for number, window in enumerate(dict.fromkeys(windows))
        ]
        jobs = [
            Simulation(window, machine, name, plan.prefetchers[name], seed)
            for machine, seed, window, name in product(plan.machines, plan.seeds, windows, plan.prefetchers)
        ]
        counts = [FirstTouches(window) for window in windows if len(plan.prefetchers) > 1]
        lacking = [job for job in jobs if not runner.is_done(job)]
        progress.resuming(len(jobs), len(lacking))
        for job in {(job.prefetcher, job.machine.name): job for job in lacking}.values():
            job.check(list(traces.values()))
        needed = [job.window for job in lacking] + [job.window for job in counts if not runner.is_done(job)]
        unreadable = _stage(runner, needed)
        jobs = [job for job in jobs if job.window.staged not in unreadable]
        counts = [job for job in counts if job.window.staged not in unreadable]
        results = runner.run("Simulating", jobs, lambda: _instructions(job.window for job in jobs))
        counted = runner.run(
            "Counting first touches", counts, lambda: _instructions(job.window for job in counts)
        )
        touches = {job.window: count for job, count in zip(counts, counted, strict=True) if count}
        runs = [
            _labelled(plan, job, result) | touches.get(job.window, {})
            for job, result in zip(jobs, results, strict=True)
            if result
        ]
        compare_with_baselines(runs)
        if runner.failures:
            raise FailedRunsError(runs, runner.failures)
    return runs


@contextmanager
def _staging_folder(store: Path | None) -> Iterator[Path]:
    """A study's is with its results, where a cluster's workers see it, and stays until no run is lacking."""
    if store:
        yield store.absolute() / "staged"
        shutil.rmtree(store / "staged", ignore_errors=True)
    else:
        with TemporaryDirectory(prefix="corewise-") as folder:
            yield Path(folder)


def _with_copy(window: Window, trace: Trace, folder: Path, number: int, by_content: bool) -> Window:
    if not needs_staging(trace):
        window.warmup_of(trace)
        return window
    name = f"{content_digest(window.path)}-{window.length or 'all'}" if by_content else number
    return replace(window, staged=folder / f"{name}.cwt")


def _stage(runner: Runner, windows: list[Window]) -> set[Path]:
    """Returns the copies that could not be made."""
    copies = {window.staged: window for window in windows if window.staged}
    copies = {path: window for path, window in copies.items() if not path.exists()}
    for path in copies:
        make_folder(path.parent)
    done = runner.run("Reading", [Staging(window) for window in copies.values()], lambda: None, keep=False)
    return {path for path, result in zip(copies, done, strict=True) if result is None}


def _instructions(windows: Iterable[Window]) -> int:
    return sum(
        (window.length or window.open().instructions or 0) * times
        for window, times in Counter(windows).items()
    )


def _labelled(plan: Plan, job: Simulation, result: Result) -> Result:
    path = job.window.path
    run = {
        "trace": str(path),
        **(plan.simpoints[path]._asdict() if path in plan.simpoints else {}),
        "groups": list(plan.groups.get(path, ())),
        "prefetcher": job.prefetcher,
        "machine": job.machine.name,
        "seed": job.seed,
        **result,
        "prefetchers": {level: _named(each, job, level) for level, each in result["prefetchers"].items()},
        "settings": job.settings,
    }
    return run | {"energy": energy_of(run)}


def _named(account: Result, job: Simulation, level: str) -> Result:
    """A stored run has the path that its prefetcher's file had then."""
    names = [choice.name for choice in job.policies if choice.placement.level == level]
    members = [
        member | {"name": name} for member, name in zip(account.get("members", ()), names, strict=False)
    ]
    return account | {"name": "+".join(names)} | ({"members": members} if members else {})
