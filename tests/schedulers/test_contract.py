"""What every scheduler must do, driven as a live host would: on odd machines, at uneven times."""

import math

import numpy as np
import pytest
from thermal_support import measured

from corewise.authoring.scheduler_contract import SHORT, check_scheduler
from corewise.jit import compiled
from corewise.learning.saving import restore, saved
from corewise.schedulers import CATALOGUE
from corewise.studies.policies.schedulers import parse_scheduler
from corewise.thermal.scheduler import Dispatcher
from corewise.thermal.view import Topology

EVERY = [*CATALOGUE, "releta:values=table", "releta:among=all"]


@pytest.mark.parametrize("typed", EVERY)
def test_it_keeps_the_contract(typed):
    choice = parse_scheduler(typed)
    findings = list(check_scheduler(choice))
    assert [finding[:3] for finding in findings] == ["ok:"] * (3 if choice.kind.learned else 2)


@pytest.mark.parametrize("typed", EVERY)
def test_another_seed_gives_another_run(typed):
    assert measured(typed, seed=3, **SHORT) != measured(typed, **SHORT)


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
