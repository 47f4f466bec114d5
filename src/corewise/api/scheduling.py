"""`thermal compare` and `train scheduler`."""

from typing import Any

from corewise.api.arguments import Seeds, paths_of, seed_of, seeds_of, workers_of
from corewise.api.policies import Policies, PolicyLike, by_label, scheduler_of
from corewise.api.results import Results
from corewise.learning.state import State
from corewise.settings import paths_as_text, validated
from corewise.studies.policies.user_files import running_files_afresh
from corewise.studies.running.progress import Progress
from corewise.studies.scheduling.cases import Case
from corewise.studies.scheduling.runner import ThermalPlan, run_thermal_plan
from corewise.studies.training import trained_scheduler


@running_files_afresh()
def compare_schedulers(
    schedulers: Policies, *, seeds: Seeds = range(10), workers: int | None = None, **scenario: Any
) -> Results:
    """Compare schedulers with linux and linux-capped on a simulated chip, such as `chip="4x4", load=0.8`."""
    plan = ThermalPlan([_case(scenario)], by_label(schedulers, scheduler_of), seeds_of(seeds))
    return Results(run_thermal_plan(plan, workers=workers_of(workers)))


@running_files_afresh()
def train_scheduler(scheduler: PolicyLike, *, seed: int = 0, **scenario: Any) -> State:
    """Train a scheduler on the scenario's `training_tasks`."""
    return trained_scheduler(scheduler_of(scheduler), _case(scenario), seed_of(seed), Progress())


def _case(scenario: dict[str, Any]) -> Case:
    given = paths_as_text(scenario)
    if "traces" in given:
        given["traces"] = [str(path) for path in paths_of(given["traces"])]
    return validated(Case, given, "the scenario")
