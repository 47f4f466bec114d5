"""The one path behind `thermal compare` and studies of schedulers: a plan goes in, and results come out."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

from corewise.errors import InputError
from corewise.studies.policies.schedulers import BASELINE, CAPPED, SchedulerChoice, parse_scheduler
from corewise.studies.policies.settings import as_json
from corewise.studies.running.progress import Progress
from corewise.studies.running.runner import FailedRunsError, runner_for
from corewise.studies.running.store import digest_of
from corewise.studies.scheduling.cases import Case
from corewise.studies.scheduling.job import ThermalRun
from corewise.thermal.metrics import Result
from corewise.thermal.simulator.measurement import Experiment
from corewise.thermal.simulator.task_file import read_tasks

MOST_RUNS = 20_000
# A case's name, and the names of the files that it was read from.
_LABELS = {"name", "chip", "tasks", "traces", "prefetcher"}


@dataclass(frozen=True)
class ThermalPlan:
    """Every case with every scheduler and every seed. Files are found from `folder`.

    Schedulers are as typed, or are choices by the names that results give them.
    With a `store`, runs are kept in that folder, and only those that it lacks are done.
    """

    cases: Sequence[Case]
    schedulers: Sequence[str] | Mapping[str, SchedulerChoice]
    seeds: Sequence[int]
    folder: Path = Path()
    store: Path | None = None


def run_thermal_plan(
    plan: ThermalPlan,
    progress: Progress | None = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> list[Result]:
    """`linux` is always run. So is `linux-capped` where frequency may be set: any claim must beat both."""
    progress = progress or Progress()
    names = dict.fromkeys([BASELINE, CAPPED, *map(str.strip, plan.schedulers)])
    if len(plan.cases) * len(names) * len(plan.seeds) > MOST_RUNS:
        raise InputError(f"scenarios times schedulers times seeds is past the limit of {MOST_RUNS:,} runs")
    given = plan.schedulers if isinstance(plan.schedulers, Mapping) else {}
    choices = {name: given.get(name) or parse_scheduler(name, plan.folder) for name in names}
    labels: list[Result] = []
    jobs, read = [], cache(read_tasks)
    for number, case in enumerate(plan.cases):
        experiment = case.experiment(plan.folder, progress, workers, plan.store, read)
        contents = _contents(experiment)
        for name, seed in product(choices, dict.fromkeys(plan.seeds)):
            if name != CAPPED or case.frequency_control or CAPPED in plan.schedulers:
                labels.append({"scenario": case.title, "case": number, "scheduler": name, "seed": seed})
                jobs.append(
                    ThermalRun(
                        f"{case.title}, {name}, seed {seed}", experiment, contents, choices[name], seed
                    )
                )
    with runner_for(plan.store, progress, workers, cluster) as runner:
        progress.resuming(len(jobs), sum(not runner.is_done(job) for job in jobs))
        results = runner.run("Simulating", jobs, lambda: len(jobs))
    runs = [
        label | result | {"settings": _settings(plan.cases[label["case"]], job)}
        for label, job, result in zip(labels, jobs, results, strict=True)
        if result
    ]
    if runner.failures:
        failed = {
            (each["scenario"], each["scheduler"])
            for each, result in zip(labels, results, strict=True)
            if not result
        }
        for run in runs:
            run["incomplete"] = (run["scenario"], run["scheduler"]) in failed
        raise FailedRunsError(runs, runner.failures)
    return runs


def _contents(experiment: Experiment) -> str:
    listed = vars(experiment.listed).values() if experiment.listed else ()
    tasks = [hashlib.sha256(column.tobytes()).hexdigest() for column in listed]
    scenario = experiment.scenario.model_dump(exclude=_LABELS)
    blocks = [replace(block, place="") for block in experiment.chip.floorplan.blocks]
    return digest_of([scenario, blocks, tasks, experiment.programs])


def _settings(case: Case, job: ThermalRun) -> Result:
    scheduler = {"name": job.choice.name, **as_json(job.choice.settings)}
    return {"scenario": job.experiment.scenario.model_dump(exclude=set(case.idle)), "scheduler": scheduler}
