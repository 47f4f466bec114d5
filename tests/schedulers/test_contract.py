"""What every scheduler must do, driven as a live host would: on odd machines, at uneven times."""

import math
import random

import numpy as np
import pytest
from thermal_support import measured

from corewise.jit import compiled
from corewise.learning.saving import restore, saved
from corewise.schedulers import CATALOGUE
from corewise.studies.scheduler_choices import parse_scheduler
from corewise.thermal.scheduler import Dispatcher
from corewise.thermal.view import NONE, Topology

EVERY = [*CATALOGUE, "releta:values=table", "releta:among=all"]
SHORT = {"training_tasks": 200, "warmup_s": 1, "measured_s": 10}
MACHINES = {
    "one CPU": Topology.plain(1),
    "no sensors": Topology((NONE,) * 4, (0, 1, 2, 3)),
    "SMT, and one core unread": Topology((0, 1, NONE, 0, 1, NONE), (0, 1, 2, 0, 1, 2)),
    "one sensor": Topology.plain(4, cpus_per_sensor=4, lowest_frequency=0.5),
}


def drive(scheduler, topology, intervals=150):
    dispatcher, generator = Dispatcher(scheduler, topology), random.Random(0)
    view, now_s, running = dispatcher.view, 1e6, []
    compiled(dispatcher.start)(now_s)
    for _ in range(intervals):
        now_s += generator.choice([0, 0.001, 0.1, 1, 30])
        for sensor in range(topology.sensors):
            celsius = generator.choice([generator.uniform(30, 95), math.nan])
            dispatcher.record(sensor, celsius, now_s - generator.choice([0, 0.5]))
        for cpu in range(topology.cpus):
            view.allowed[cpu], view.foreign[cpu] = (
                cpu == 0 or generator.random() < 0.8,
                generator.random() < 0.2,
            )
            view.utilisation[cpu] = generator.random() * bool(view.queued[cpu] + view.foreign[cpu])
        compiled(dispatcher.observe)(now_s)
        if running and generator.random() < 0.5:
            compiled(dispatcher.finish)(running.pop(generator.randrange(len(running))))
        if generator.random() < 0.5:
            running.append(compiled(dispatcher.arrive)(now_s))
        compiled(dispatcher.adjust)()
        assert np.bincount(view.cpu_of.values[running], minlength=view.cpus).tolist() == list(view.queued)
        assert ((topology.lowest_frequency - 1e-6 <= view.limit.values) & (view.limit.values <= 1)).all()


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("typed", EVERY)
def test_it_keeps_to_allowed_cpus_and_learns_only_numbers(typed, machine):
    scheduler = parse_scheduler(typed).build(MACHINES[machine], seed=0)
    drive(scheduler, MACHINES[machine])
    assert all(np.isfinite(array).all() for array in saved(scheduler, scheduler.learned).values())


@pytest.mark.parametrize("typed", EVERY)
def test_a_run_repeats_from_its_seed(typed):
    assert measured(typed, seed=3, **SHORT) == measured(typed, seed=3, **SHORT) != measured(typed, **SHORT)


@pytest.mark.parametrize("typed", ["linux", "coolest", "ltb", "dsm", "releta", "predictive"])
def test_whole_cores_are_filled_before_their_siblings(typed):
    topology = Topology((0, 0, 1, 1, 2, 2), (0, 0, 1, 1, 2, 2))
    dispatcher = Dispatcher(parse_scheduler(typed).build(topology, seed=0), topology)
    compiled(dispatcher.start)(0)
    tasks = [compiled(dispatcher.arrive)(0) for _ in range(3)]
    compiled(dispatcher.adjust)()
    assert {dispatcher.view.cpu_of[task] // 2 for task in tasks} == {0, 1, 2}


@pytest.mark.parametrize("typed", ["predictive", "linux-capped", "releta:epsilon=0", "dsm:epsilon=0"])
def test_what_was_saved_is_all_that_was_learned(typed):
    choice, topology = parse_scheduler(typed), Topology.plain(8, lowest_frequency=0.6)
    trained, restored = choice.build(topology, 0), choice.build(topology, 0)
    measured(trained, **SHORT)
    restore(restored, restored.learned, saved(trained, trained.learned))
    if typed == "linux-capped":
        restored.random.draws = trained.random.draws
    untrained = SHORT | {"training_tasks": 0}
    assert measured(restored, **untrained) == measured(trained, **untrained) != measured(typed, **untrained)


def test_arrays_that_do_not_fit_are_refused_whole():
    choice = parse_scheduler("predictive")
    small, large = (choice.build(Topology.plain(cpus), 0) for cpus in (2, 4))
    arrays = saved(small, small.learned) | {"heats.usual_k": np.array(7.0)}
    with pytest.raises(ValueError, match="another size"):
        restore(large, large.learned, arrays)
    with pytest.raises(ValueError, match="not finite"):
        restore(small, small.learned, arrays | {"budget.level_c": np.array(math.nan)})
    assert small.heats.usual_k == large.heats.usual_k != 7
