"""The task simulator against what must be true: heat balances, queueing formulas, and exact small cases."""

import numpy as np
import pytest
from scipy.linalg import expm
from thermal_support import measured, run, simulation_of, stream_of

from corewise.errors import InputError
from corewise.thermal.package import ZERO_CELSIUS_KELVIN
from corewise.thermal.scheduler import Scheduler
from corewise.thermal.simulator.chip import Chip
from corewise.thermal.simulator.scenario import Scenario
from corewise.thermal.simulator.tasks import Program, generated
from corewise.thermal.view import MOST_TASKS

IDEAL = {"variation": 0, "sensor_error": 0}


class Scripted(Scheduler):
    """Plain Python: everything on CPU 0, at a fixed limit, and perhaps moved on at every step."""

    def __init__(self, limit=1.0, hops=False):
        self.limit, self.hops, self.ages_s = limit, hops, []

    def on_readings(self, view):
        self.ages_s.append(view.age_s(0))

    def place(self, view, task):
        return 0

    def adjust(self, view):
        view.limit[0] = self.limit
        if self.hops and view.tasks:
            view.move(0, 1 - view.cpu_of[0])


def response_s(scheduler, *rows, **settings):
    return measured(scheduler, stream_of(*rows), **settings)["mean_response_s"]


def test_temperatures_follow_the_network_with_leakage():
    simulation = simulation_of(stream_of((0, 0.5, 12), (0.1, 0.3, 5)), **IDEAL)
    chip = Chip(Scenario())
    network, ambient_c = chip.network, chip.network.package.ambient - ZERO_CELSIUS_KELVIN
    watts = chip.uncore_watts.copy()
    watts[:8] = 1.3
    rise = network.steady_kelvin(watts) - network.package.ambient
    decay = expm(-0.02 * network.watts_per_kelvin / network.joules_per_kelvin[:, None])
    for step in range(20):
        watts[:8] = 0.3 + np.exp(0.02 * (ambient_c + rise[:8] - 60))
        watts[:2] += 12, 5 * (step >= 5)
        steady = network.steady_kelvin(watts) - network.package.ambient
        rise = steady + decay @ (rise - steady)
        run(simulation, 1)
        assert simulation.heat.celsius.values == pytest.approx(ambient_c + rise[:8], abs=0.001)


def test_tasks_on_one_core_share_it():
    assert response_s(Scripted(), (0, 1.005, 5)) == pytest.approx(1.005)
    assert response_s(Scripted(), (0, 1, 5), (0, 2, 5)) == pytest.approx((2 + 3) / 2, abs=0.02)


def test_random_placement_gives_the_response_of_processor_sharing():
    """Each core is an M/G/1 queue, where the mean response is work / (1 - load)."""
    result = measured("random", load=0.5, measured_s=4000, chip="2x2")
    assert result["mean_response_s"] == pytest.approx(2, rel=0.08)
    assert result["responses"] == pytest.approx(0.5 * 4 * 4000, rel=0.03)


def test_a_move_costs_work():
    assert response_s(Scripted(hops=True), (0, 0.97, 5), migration_s=0.01) == pytest.approx(1.92, abs=0.021)


@pytest.mark.parametrize(
    ("limit", "settings", "frequency"),
    [
        (0.8, {}, 0.8),
        (0.1, {}, 0.6),
        (0.79, {"frequency_steps": 5}, 0.7),
        (0.8, {"frequency_steps": 5}, 0.8),
        (0.8, {"frequency_control": False}, 1),
        (1.0, {"throttle_c": 30}, 0.6),
    ],
)
def test_frequency_sets_speed_and_power(limit, settings, frequency):
    assert response_s(Scripted(limit), (0, 1, 10), **settings) == pytest.approx(1 / frequency)
    simulation = simulation_of(stream_of((0, 1, 10)), Scripted(limit), **IDEAL, **settings)
    run(simulation, 1)
    assert simulation.heat.watts[0] - simulation.heat.watts[3] == pytest.approx(10 * frequency**2, abs=1e-6)


def test_ondemand_follows_the_load_of_its_last_period():
    simulation = simulation_of(stream_of((0.16, 5, 5)), governor="ondemand", governor_period_s=0.1)
    frequencies = []
    for _ in range(4):
        run(simulation, 5)
        frequencies.append(simulation.dispatcher.view.frequency[0])
    assert frequencies == pytest.approx([1, 0.6, 0.6 + 0.4 * 0.4, 1])


def test_throttling_holds_a_hot_chip_down():
    free, held = (measured(load=0.85, throttle_c=limit) for limit in (150, 75))
    assert free["throttled"] == 0 < held["throttled"]
    assert held["mean_c"] < free["mean_c"] - 1
    assert held["mean_response_s"] > free["mean_response_s"]


def test_a_chip_that_runs_away_is_refused():
    with pytest.raises(InputError, match="passed 250 C"):
        measured(hot_watts=100, convection_k_per_w=5)


def test_sensors_can_be_slow_and_shared():
    scheduler = Scripted()
    simulation = simulation_of(
        stream_of((0, 9, 12)), scheduler, sensor_period_s=0.06, cores_per_sensor=4, **IDEAL
    )
    run(simulation, 6)
    view, celsius = simulation.dispatcher.view, simulation.heat.celsius.values
    assert scheduler.ages_s == pytest.approx([0.02, 0.04, 0] * 2)
    assert [view.celsius(cpu) for cpu in range(8)] == [celsius[:4].max()] * 4 + [celsius[4:].max()] * 4


def test_sensors_err_as_stated():
    simulation = simulation_of(stream_of((0, 1, 5)), chip="8x8")
    errors = []
    for _ in range(100):
        run(simulation, 1)
        readings = simulation.dispatcher.view.reading_c.values
        errors.append(readings - simulation.heat.celsius.values)
    assert (readings == readings.round()).all()
    assert np.mean(errors, axis=0).std() == pytest.approx(1, abs=0.2)
    assert np.std(errors, axis=0).mean() == pytest.approx((0.25 + 1 / 12) ** 0.5, abs=0.03)


def test_a_task_draws_the_power_of_its_phase():
    scenario = Scenario(arrivals="serial")
    stream = generated(scenario, 1, 1, np.random.default_rng(0), [Program([2, 10], work_scale=2)])
    simulation, watts = simulation_of(stream, **IDEAL), []
    for _ in range(int(stream.work_s[0] / 0.02)):
        run(simulation, 1)
        watts.append(simulation.heat.watts[0] - simulation.heat.watts[3])
    half = len(watts) // 2
    assert watts[: half - 1] == pytest.approx([2 * stream.watts[0]] * (half - 1), abs=0.3)
    assert watts[half + 1 :] == pytest.approx([10 * stream.watts[0]] * len(watts[half + 1 :]), abs=0.3)


def test_more_tasks_than_the_view_holds_all_finish():
    result = measured("linux", stream_of(*[(0, 0.02, 5)] * (MOST_TASKS + 500)))
    assert (result["responses"], result["unfinished"]) == (MOST_TASKS + 500, 0)


def test_where_a_run_pauses_does_not_change_it():
    stream = generated(Scenario(), 8, 10, np.random.default_rng(1))
    whole, pieces = simulation_of(stream, "predictive"), simulation_of(stream, "predictive")
    assert run(whole, 400).tolist() == [each for steps in (1, 7, 392) for each in run(pieces, steps)]


def test_listed_tasks_are_measured_to_their_end():
    result = measured(Scripted(), stream_of(*[(0, 1, 5)] * 3))
    assert result["timeline"]["seconds"][-1] == pytest.approx(3, abs=0.021)


@pytest.mark.parametrize(("cpu", "message"), [(8, "does not exist"), (None, "cannot return None")])
def test_a_bad_choice_of_cpu_is_an_error(cpu, message):
    scheduler = Scripted()
    scheduler.place = lambda view, task: cpu
    with pytest.raises(InputError, match=message):
        response_s(scheduler, (0, 1, 5))


@pytest.mark.parametrize("chip", ["1x1", "3x2", "16x16"])
def test_every_size_of_chip_stays_below_throttling(chip):
    result = measured(chip=chip, warmup_s=2, measured_s=5)
    assert 45 < result["max_peak_c"] < 100
