"""That the learners learn, and that the documented margins hold."""

from statistics import fmean

import numpy as np
import pytest
from thermal_support import measured, prepared, run, simulation_of, stream_of

from corewise.jit import compiled
from corewise.report.thermal.summary import ThermalSummary
from corewise.report.views import report_of
from corewise.studies.policies.schedulers import parse_scheduler
from corewise.studies.scheduling.cases import Case
from corewise.studies.scheduling.runner import ThermalPlan, run_thermal_plan
from corewise.thermal.metrics import response_metrics, temperature_metrics
from corewise.thermal.scheduler import Dispatcher
from corewise.thermal.view import Topology


@pytest.mark.parametrize("typed", ["releta", "releta:values=table", "releta:values=network", "ltb", "dsm"])
def test_q_learning_finds_the_cpu_that_stays_cool(typed):
    topology = Topology.plain(4)
    dispatcher = Dispatcher(parse_scheduler(typed).build(topology, seed=0), topology)
    observe, chosen = compiled(dispatcher.observe), []
    compiled(dispatcher.start)(0)
    for second in range(0, 2400, 2):
        task = compiled(dispatcher.arrive)(second)
        chosen.append(dispatcher.view.cpu_of[task])
        dispatcher.view.work_done_s[task] = 1
        for cpu in range(4):
            dispatcher.record(cpu, 50 + (cpu == chosen[-1]) * (10 if cpu == 2 else 25), second + 1)
        observe(second + 1)
        compiled(dispatcher.finish)(task)
        for cpu in range(4):
            dispatcher.record(cpu, 50, second + 2)
        observe(second + 2)
    assert chosen[-200:].count(2) > 160


def test_releta_s_trend_is_where_a_first_order_system_settles():
    topology = Topology.plain(1)
    releta = parse_scheduler("releta:time_constant_s=2").build(topology, seed=0)
    dispatcher = Dispatcher(releta, topology)
    dispatcher.record(0, 40, 0)
    compiled(dispatcher.start)(0)
    for now_s in 1, 1.7, 3:
        dispatcher.record(0, 80 - 40 * np.exp(-now_s / 2), now_s)
        compiled(dispatcher.observe)(now_s)
        assert releta.settling_c[0] == pytest.approx(80)


def test_unrestricted_releta_buys_its_cooling_with_queues():
    linux, releta = measured("linux"), measured("releta:among=all")
    assert releta["mean_peak_c"] < linux["mean_peak_c"] - 2
    assert releta["mean_response_s"] > 5 * linux["mean_response_s"]


def test_predictive_learns_the_chip_that_it_is_not_told():
    _, _, predictive = prepared("predictive", 1000, {"chip": "4x4"})
    measured(predictive, seed=1000, chip="4x4")
    truth = simulation_of(stream_of((0, 1, 5)), seed=1000, chip="4x4")
    assert np.corrcoef(predictive.heats.gain.values, truth.heat.dynamic_scale.values)[0, 1] > 0.85
    assert np.corrcoef(predictive.background.offset_k.values, truth.sensors.offset_k.values)[0, 1] > 0.7
    coupling = [predictive.background.coupling(source, 0, 1.0) for source in range(16)]
    assert min(coupling[1], coupling[4]) > 2 * fmean(coupling[10:]) > 0


def test_predictive_learns_each_task_s_heat():
    _, _, predictive = prepared("predictive:frequency=false", 0, {})
    measured(predictive)
    simulation = simulation_of(stream_of((0.2, 9, 4), (0.2, 9, 12)), predictive)
    run(simulation, 50)
    assert predictive.heats.heat_k[1] / predictive.heats.heat_k[0] == pytest.approx(3, rel=0.15)


@pytest.mark.parametrize("typed", ["predictive", "linux-capped"])
@pytest.mark.parametrize(("slowdown", "load"), [(0.01, 0.3), (0.08, 0.6), (0.04, 0.85)])
def test_the_budget_is_what_is_spent(typed, slowdown, load):
    def response_s(scheduler):
        return measured(scheduler, load=load, measured_s=1500)["mean_response_s"]

    assert response_s(f"{typed}:slowdown={slowdown}") / response_s("linux") - 1 == pytest.approx(
        slowdown, rel=0.3
    )


def test_predictive_keeps_its_margins():
    cases = [Case(name="all", chip=chip, load=load) for chip in ("4x2", "4x4") for load in (0.3, 0.6)]
    runs = run_thermal_plan(
        ThermalPlan(cases, ["releta", "predictive:frequency=false", "predictive"], range(10))
    )
    (table,) = ThermalSummary(runs).tables

    def change(scheduler, key="mean_peak_c"):
        return table.estimate(scheduler, key, change=True).mean

    assert change("predictive") < min(-2.5, change("linux-capped") - 1)
    assert change("predictive", "max_peak_c") < -7
    assert change("predictive", "mean_response_s") < 3
    assert change("predictive:frequency=false") < 3 * change("releta") < 0


def test_recorded_runs_make_a_report():
    """As from a live machine: uneven intervals, no floorplan, and a round that has no baseline."""
    runs = [
        {"scenario": "this machine", "scheduler": name, "seed": seed}
        | temperature_metrics(np.array([1.0, 3.0]), np.array([60.0, peak_c]), np.array([50.0, 55.0, 52.0]))
        | response_metrics(np.array([1.0, 2.0]))
        for name, seed, peak_c in [("linux", 0, 80), ("predictive", 0, 72), ("predictive", 1, 64)]
    ]
    summary = ThermalSummary(runs)
    assert summary.tables[0].estimate("predictive", "mean_peak_c").mean == fmean([69, 63])
    assert summary.tables[0].estimate("predictive", "mean_peak_c", change=True) == (-6, 0)
    assert report_of(runs).count("<figure") == 3
