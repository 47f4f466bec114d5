"""The one path behind `thermal compare` and studies of schedulers: a plan goes in, and results come out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from corewise.errors import InputError
from corewise.studies.policies import blamed_on
from corewise.studies.progress import Progress
from corewise.studies.runner import parallel, versions
from corewise.studies.scheduler_choices import BASELINE, CAPPED, SchedulerChoice, parse_scheduler
from corewise.studies.thermal_cases import Case
from corewise.thermal.metrics import Result
from corewise.thermal.simulator.measurement import Experiment
from corewise.thermal.simulator.simulation import topology_of

MOST_RUNS = 20_000


@dataclass(frozen=True)
class ThermalPlan:
    """Every case with every scheduler, as typed, and every seed. Files are found from `folder`."""

    cases: Sequence[Case]
    schedulers: Sequence[str]
    seeds: Sequence[int]
    folder: Path = Path()


def run_thermal_plan(
    plan: ThermalPlan, progress: Progress | None = None, workers: int | None = None
) -> list[Result]:
    """`linux` is always run. So is `linux-capped` where frequency may be set: any claim must beat both."""
    watcher = progress or Progress()
    typed = dict.fromkeys([BASELINE, CAPPED, *map(str.strip, plan.schedulers)])
    choices = {name: parse_scheduler(name, plan.folder) for name in typed}
    if len(plan.cases) * len(choices) * len(plan.seeds) > MOST_RUNS:
        raise InputError(f"scenarios times schedulers times seeds is past the limit of {MOST_RUNS:,} runs")
    experiments = [case.experiment(plan.folder, watcher, workers) for case in plan.cases]
    jobs = [
        (index, name, seed)
        for index, name, seed in product(range(len(experiments)), choices, dict.fromkeys(plan.seeds))
        if name != CAPPED or plan.cases[index].frequency_control or CAPPED in plan.schedulers
    ]

    def simulate(job: tuple[int, str, int]) -> Result:
        index, name, seed = job
        run = _simulate(experiments[index], choices[name], seed, watcher)
        return {"scenario": plan.cases[index].title, "case": index, "scheduler": name, "seed": seed} | run

    watcher.begin("Simulating", len(jobs))
    with parallel(workers, watcher) as each:
        return each(simulate, jobs)


def _simulate(experiment: Experiment, choice: SchedulerChoice, seed: int, progress: Progress) -> Result:
    def stop_if_cancelled() -> None:
        if progress.cancelled.is_set():
            raise KeyboardInterrupt

    chip, scenario = experiment.chip, experiment.scenario
    with blamed_on(choice.name):
        scheduler = choice.build(topology_of(chip, scenario), seed)
        # The baseline's training gives the others' learning curves their zero.
        result = experiment.measure(scheduler, seed, stop_if_cancelled, trains=choice.name == BASELINE)
    progress.on_advance(1)
    cores = [chip.floorplan.blocks[index] for index in chip.core_blocks]
    return result | {
        "floorplan": [[core.name, core.width_m, core.height_m, core.left_m, core.bottom_m] for core in cores],
        "settings": {
            "scenario": scenario.model_dump(),
            "scheduler": {"name": choice.name, **choice.settings},
        },
        "versions": versions(),
    }
