"""What every scheduler must do, driven as a live host would: on odd machines, at uneven times."""

import math
import random
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from corewise.authoring.contract import ContractError, check_learning, check_repeats, during
from corewise.jit import compiled
from corewise.studies.policies.learners import Start, state_of
from corewise.studies.policies.schedulers import SchedulerChoice
from corewise.thermal.metrics import Result
from corewise.thermal.scheduler import Dispatcher, Scheduler
from corewise.thermal.simulator.chip import Chip
from corewise.thermal.simulator.measurement import Experiment
from corewise.thermal.simulator.scenario import Scenario
from corewise.thermal.simulator.simulation import topology_of
from corewise.thermal.view import NONE, Topology, View

SEED, INTERVALS = 3, 150
HOSTS = {
    "one CPU": Topology.plain(1),
    "no sensors": Topology((NONE,) * 4, (0, 1, 2, 3)),
    "SMT and an unread core": Topology((0, 1, NONE, 0, 1, NONE), (0, 1, 2, 0, 1, 2)),
    "one sensor": Topology.plain(4, cpus_per_sensor=4, lowest_frequency=0.5),
}
SHORT = {"training_tasks": 200, "warmup_s": 1, "measured_s": 10}


def check_scheduler(choice: SchedulerChoice) -> Iterator[str]:
    """Each rule as it is found to hold. The first that does not raises ContractError."""
    choice = replace(choice, start=Start())  # A state fits one topology only.
    scenario = Scenario.model_validate(SHORT)
    experiment = Experiment(scenario, Chip(scenario))
    topology = topology_of(experiment.chip, scenario)

    def run(each: SchedulerChoice) -> tuple[Scheduler, Result]:
        with during(choice.name, "on the simulated chip"):
            scheduler = each.build(topology, SEED)
            return scheduler, experiment.measure(scheduler, SEED)

    scheduler, result = run(choice)
    check_repeats(choice.name, result, run(choice)[1])
    yield "ok: it runs on the simulated chip, and a run repeats from its seed"
    for description, host in HOSTS.items():
        with during(choice.name, f"on a host with {description}, and CPUs that are not always allowed"):
            driven = choice.build(host, SEED)
            _drive(choice.name, driven, host)
        state_of(driven, choice.settings)
    yield "ok: it keeps to allowed CPUs and frequencies on odd hosts, at uneven times and with lost readings"
    if scheduler.learned:
        fresh, trained = choice.build(topology, SEED), state_of(scheduler, choice.settings, topology)
        yield from check_learning(choice, fresh, trained, lambda each: run(each)[0])


def _drive(name: str, scheduler: Scheduler, topology: Topology) -> None:
    dispatcher, generator = Dispatcher(scheduler, topology), random.Random(0)
    view, now_s = dispatcher.view, 1e6
    running: list[int] = []
    compiled(dispatcher.start)(now_s)
    for _ in range(INTERVALS):
        now_s += generator.choice([0, 0.001, 0.1, 1, 30])
        for sensor in range(topology.sensors):
            celsius = generator.choice([generator.uniform(30, 95), math.nan])
            dispatcher.record(sensor, celsius, now_s - generator.choice([0, 0.5]))
        for cpu in range(topology.cpus):
            view.allowed[cpu] = cpu == 0 or generator.random() < 0.8
            view.foreign[cpu] = generator.random() < 0.2
            view.utilisation[cpu] = generator.random() * bool(view.queued[cpu] + view.foreign[cpu])
        compiled(dispatcher.observe)(now_s)
        if running and generator.random() < 0.5:
            compiled(dispatcher.finish)(running.pop(generator.randrange(len(running))))
        if generator.random() < 0.5:
            running.append(compiled(dispatcher.arrive)(now_s))
        compiled(dispatcher.adjust)()
        _check_view(name, view, running)


def _check_view(name: str, view: View, running: list[int]) -> None:
    if not np.array_equal(np.bincount(view.cpu_of.values[running], minlength=view.cpus), view.queued.values):
        raise ContractError(f"{name}: changed the view's queues; move a task with view.move")
    if not ((view.lowest_frequency - 1e-6 <= view.limit.values) & (view.limit.values <= 1)).all():
        raise ContractError(f"{name}: set a limit that is not from view.lowest_frequency to 1")
