import numpy as np

from corewise.jit import Doubles, compiled
from corewise.studies.policies.schedulers import parse_scheduler
from corewise.thermal.simulator.chip import Chip
from corewise.thermal.simulator.measurement import Experiment
from corewise.thermal.simulator.scenario import Scenario
from corewise.thermal.simulator.simulation import Simulation, topology_of
from corewise.thermal.simulator.tasks import Stream


def stream_of(*rows):
    """Each row is a task's arrival, work and power."""
    arrival_s, work_s, watts = np.array(rows, float).T.copy()
    return Stream(arrival_s, work_s, watts, np.zeros(len(rows), np.int32))


def prepared(scheduler, seed, settings):
    """`scheduler` is as typed on the command line, or an object."""
    scenario = Scenario(**settings)
    chip = Chip(scenario)
    if isinstance(scheduler, str):
        scheduler = parse_scheduler(scheduler).build(topology_of(chip, scenario), seed)
    return scenario, chip, scheduler


def measured(scheduler="linux", listed=None, seed=0, **settings):
    scenario, chip, scheduler = prepared(scheduler, seed, settings)
    return Experiment(scenario, chip, listed).measure(scheduler, seed)


def simulation_of(stream, scheduler="round-robin", seed=0, **settings):
    scenario, chip, scheduler = prepared(scheduler, seed, settings)
    return Simulation(chip, scenario, stream, scheduler, seed)


def run(simulation, steps):
    peaks_c = Doubles(steps)
    compiled(simulation.run)(peaks_c)
    return peaks_c.values
