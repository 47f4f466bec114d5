"""The one path behind `run`, `compare`, `demo` and `study`: a plan goes in, and results come out."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import chain, product
from pathlib import Path
from typing import NamedTuple

from corewise.errors import InputError
from corewise.machine.loading import LoadedMachine
from corewise.machine.measurement import Result
from corewise.studies.policies.prefetchers import NO_PREFETCHER, Choice
from corewise.studies.prefetching.baselines import compare_with_baselines
from corewise.studies.prefetching.jobs import FirstTouches, Simulation
from corewise.studies.prefetching.labelling import labelled
from corewise.studies.prefetching.mix_job import MixSimulation
from corewise.studies.prefetching.staging import stage, staging_folder, with_copy
from corewise.studies.prefetching.window import WARM_UP_SHARE, Window
from corewise.studies.running.progress import Progress
from corewise.studies.running.runner import FailedRunsError, runner_for

MOST_RUNS = 100_000


class SimPoint(NamedTuple):
    program: str
    weight: float


@dataclass(frozen=True)
class Plan:
    """Every trace with every entry of `prefetchers` (by its name as typed), every machine and every seed.

    `warmup` overrides `warmup_share`. `groups` names the sets of traces that a report averages apart.
    With a `store`, runs are kept in that folder, and only those that it lacks are done.
    Each of `mixes` has a trace for each core, and takes the place of a trace under its name.
    """

    traces: Sequence[Path]
    prefetchers: dict[str, list[Choice]]
    machine: LoadedMachine | list[LoadedMachine]
    seeds: Sequence[int] = (0,)
    warmup: int | None = None
    instructions: int | None = None
    warmup_share: Fraction = WARM_UP_SHARE
    groups: Mapping[Path | str, Sequence[str]] = field(default_factory=dict)
    simpoints: Mapping[Path, SimPoint] = field(default_factory=dict)
    store: Path | None = None
    mixes: Mapping[str, Sequence[Path]] = field(default_factory=dict)

    @property
    def machines(self) -> list[LoadedMachine]:
        return self.machine if isinstance(self.machine, list) else [self.machine]

    def window(self, path: Path) -> Window:
        return Window(path, self.warmup, self.instructions, self.warmup_share)

    def with_baseline(self) -> Plan:
        others = {name: choices for name, choices in self.prefetchers.items() if choices}
        return replace(self, prefetchers={NO_PREFETCHER: []} | others)


def run_plan(
    plan: Plan, progress: Progress | None = None, workers: int | None = None, cluster: str | None = None
) -> list[Result]:
    """With a store, runs that fail stop no others, and `FailedRunsError` is raised at the end."""
    plan = replace(plan, traces=distinct(plan.traces))
    _check_names(plan)
    subjects = len(plan.traces) + len(plan.mixes)
    if subjects * len(plan.prefetchers) * len(plan.machines) * len(plan.seeds) > MOST_RUNS:
        raise InputError(f"traces x prefetchers x machines x seeds is past the limit of {MOST_RUNS:,} runs")
    progress = progress or Progress()
    paths = dict.fromkeys(chain(plan.traces, *plan.mixes.values()))
    traces = {path: plan.window(path).open() for path in paths}
    with (
        staging_folder(plan.store) as folder,
        runner_for(plan.store, progress, workers, cluster) as runner,
    ):
        windows = [
            with_copy(plan.window(path), traces[path], folder, number, by_content=bool(plan.store))
            for number, path in enumerate(plan.traces)
        ]
        jobs = list(_jobs(plan, windows))
        counts = [FirstTouches(window) for window in windows if len(plan.prefetchers) > 1]
        lacking = [job for job, _ in jobs if not runner.is_done(job)]
        progress.resuming(len(jobs), len(lacking))
        for job in {(job.prefetcher, job.machine.name, len(job.files)): job for job in lacking}.values():
            job.check(list(traces.values()))
        needed = [job.window for job in lacking if isinstance(job, Simulation)]
        unreadable = stage(runner, needed + [job.window for job in counts if not runner.is_done(job)])
        lost = {window.path for window in windows if window.staged in unreadable}
        jobs = [(job, subject) for job, subject in jobs if lost.isdisjoint(job.files)]
        counts = [job for job in counts if lost.isdisjoint(job.files)]
        results = runner.run("Simulating", [job for job, _ in jobs], lambda: _size([job for job, _ in jobs]))
        counted = runner.run("Counting first touches", counts, lambda: _size(counts))
        touches = {tuple(job.files): count for job, count in zip(counts, counted, strict=True) if count}
        runs = [
            subject | labelled(job, result) | touches.get(tuple(job.files), {})
            for (job, subject), result in zip(jobs, results, strict=True)
            if result
        ]
        compare_with_baselines(runs)
        if any(
            core["instructions"] < (plan.instructions or 0) for run in runs for core in run.get("cores", ())
        ):
            progress.note(
                "A trace ended before the slower cores had finished their windows, so those are shorter."
            )
        if runner.failures:
            raise FailedRunsError(runs, runner.failures)
    return runs


def run_together(plan: Plan, progress: Progress | None = None) -> Result:
    """The one run of a plan with one prefetcher, machine and seed. Several traces are a mix."""
    if len(plan.traces) > 1:
        plan = replace(plan, traces=[], mixes={" + ".join(map(str, plan.traces)): plan.traces})
    (result,) = run_plan(plan, progress)
    return result


def distinct(paths: Sequence[Path]) -> list[Path]:
    """A file that is named in two ways counts once, under its last name."""
    return list({os.path.realpath(path): path for path in paths}.values())


def _check_names(plan: Plan) -> None:
    """Results are told apart by these names."""
    programs = {simpoint.program for simpoint in plan.simpoints.values()}
    for name, count in Counter([*map(str, plan.traces), *programs, *plan.mixes]).items():
        if count > 1:
            raise InputError(f"{name!r} names more than one trace, program or mix; give each its own name")


def _jobs(plan: Plan, windows: list[Window]) -> Iterator[tuple[Simulation | MixSimulation, Result]]:
    """Each with the keys of its result that say what was simulated."""
    for machine, seed in product(plan.machines, plan.seeds):
        prefetchers = {name: [one.on(machine) for one in each] for name, each in plan.prefetchers.items()}
        for window, (name, choices) in product(windows, prefetchers.items()):
            yield Simulation(machine, name, choices, seed, window), _subject(plan, window.path)
        for (mix, paths), (name, choices) in product(plan.mixes.items(), prefetchers.items()):
            subject = {"trace": mix, "groups": [*plan.groups.get(mix, ()), f"mixes of {len(paths)}"]}
            yield MixSimulation(machine, name, choices, seed, list(map(plan.window, paths))), subject


def _size(jobs: Sequence[Simulation | MixSimulation | FirstTouches]) -> int | None:
    """In instructions. How many a mix takes is not known beforehand."""
    windows = Counter(job.window for job in jobs if not isinstance(job, MixSimulation))
    if windows.total() < len(jobs):
        return None
    return sum((each.length or each.open().instructions or 0) * times for each, times in windows.items())


def _subject(plan: Plan, path: Path) -> Result:
    simpoint = plan.simpoints[path]._asdict() if path in plan.simpoints else {}
    return {"trace": str(path), **simpoint, "groups": list(plan.groups.get(path, ()))}
