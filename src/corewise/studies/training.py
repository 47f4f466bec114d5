"""Training a learner, to keep what it has learned."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from corewise.errors import InputError
from corewise.learning.state import State
from corewise.machine.loading import LoadedMachine
from corewise.machine.machine import Machine
from corewise.studies.policies.learners import Start, check_learns, state_of
from corewise.studies.policies.prefetchers import Choice
from corewise.studies.policies.schedulers import SchedulerChoice
from corewise.studies.policies.user_files import blamed_on
from corewise.studies.running.progress import Progress
from corewise.studies.scheduling.cases import Case
from corewise.thermal.simulator.simulation import topology_of
from corewise.traces import open_trace


def trained_prefetcher(
    choice: Choice,
    paths: Sequence[Path],
    loaded: LoadedMachine,
    instructions: int | None,
    seed: int,
    progress: Progress,
) -> State:
    """Each trace meets a cold machine and an empty history. Only what was learned carries over."""
    choice = choice.on(loaded)
    _check_thawed(choice)
    check_learns(choice.name, choice.install(seed).prefetcher)
    traces = [
        open_trace(path) if instructions is None else open_trace(path).head(instructions) for path in paths
    ]
    for trace in traces:
        installed = choice.install(seed)
        with blamed_on(choice.name):
            machine = Machine(loaded.config, trace, [installed], seed)
            for batch in progress.following("Training", trace).batches():
                machine.start(batch)
                machine.run(len(batch))
        state = state_of(installed.prefetcher, choice.settings)
        choice = replace(choice, start=Start(state))
    return state


def trained_scheduler(choice: SchedulerChoice, case: Case, seed: int, progress: Progress) -> State:
    """The training that comes before a measured run of this seed."""
    _check_thawed(choice)
    if not case.training_tasks:
        raise InputError("there is nothing to learn from training_tasks=0")
    experiment = case.experiment(Path(), progress, None)
    topology = topology_of(experiment.chip, experiment.scenario)
    scheduler = choice.build(topology, seed)
    check_learns(choice.name, scheduler)
    with blamed_on(choice.name):
        experiment.train(scheduler, seed)
    return state_of(scheduler, choice.settings, topology)


def _check_thawed(choice: Choice | SchedulerChoice) -> None:
    if choice.start.frozen:
        raise InputError(f"{choice.name}: cannot be trained while it is frozen")
