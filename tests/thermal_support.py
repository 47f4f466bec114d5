import random
import re
from contextlib import contextmanager, suppress

import numpy as np
import pytest

from corewise.errors import InputError
from corewise.jit import Doubles, compiled
from corewise.studies.policies.schedulers import parse_scheduler
from corewise.thermal.simulator.chip import Chip
from corewise.thermal.simulator.measurement import Experiment
from corewise.thermal.simulator.scenario import Scenario
from corewise.thermal.simulator.simulation import Simulation, topology_of
from corewise.thermal.simulator.tasks import Stream

HARMS = [*b'|0|-1|1e-9|1e308|1e999|nan|\0|\xff|\n|"|#|,|null|true|[]|{}|"x"'.split(b"|"), b"9" * 400]


def survivors_of_damage(path, read, tries):
    """What `read` gives when a word or two of the file are replaced, unless it refuses with a message."""
    words, generator, survivors = re.split(rb'("[\w ]*"|[\w.+-]+)', path.read_bytes()), random.Random(0), []
    for _ in range(tries):
        harms = {
            generator.randrange(len(words)): generator.choice(HARMS) for _ in range(generator.randint(1, 2))
        }
        path.unlink()
        path.write_bytes(b"".join(harms.get(index, word) for index, word in enumerate(words)))
        with suppress(InputError):
            survivors.append(read())
    assert len(survivors) < tries
    return survivors


@contextmanager
def files_limited_to(size):
    """To a writer, this is as good as a full disk."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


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
