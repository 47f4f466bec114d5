"""The loop: place and move tasks, run them for a step, heat the chip, and read the sensors."""

import numpy as np

from corewise.jit import Doubles, component
from corewise.thermal.scheduler import Dispatcher, Scheduler
from corewise.thermal.simulator.chip import Chip
from corewise.thermal.simulator.governor import Governor
from corewise.thermal.simulator.heat import Heat
from corewise.thermal.simulator.runs import Runs
from corewise.thermal.simulator.scenario import Scenario
from corewise.thermal.simulator.sensors import Sensors
from corewise.thermal.simulator.tasks import Stream
from corewise.thermal.view import MOST_TASKS, Topology


def topology_of(chip: Chip, scenario: Scenario) -> Topology:
    lowest = scenario.lowest_frequency if scenario.frequency_control else 1.0
    return Topology.plain(chip.cores, scenario.cores_per_sensor, lowest)


@component
class Totals:
    """Sums over steps and cores. Give a simulation new totals to begin counting again."""

    watts: float
    busy_steps: int
    lost_steps: float
    throttled_steps: int
    moves: int
    core_c: Doubles

    def __init__(self, cores: int) -> None:
        self.core_c = Doubles(cores)


@component
class Simulation:
    """Where `run` pauses never changes the result."""

    dispatcher: Dispatcher
    runs: Runs
    heat: Heat
    sensors: Sensors
    governor: Governor
    totals: Totals
    step_s: float
    steps: int
    # For each entry of the stream, when it finished.
    peak_at_finish_c: Doubles
    own_core_at_finish_c: Doubles

    def __init__(
        self,
        chip: Chip,
        scenario: Scenario,
        stream: Stream,
        scheduler: Scheduler,
        seed: int,
        initial_watts: float = 0.0,
    ) -> None:
        """Unless the scenario names one, the seed makes the specimen: how cores vary and sensors err."""
        specimen = seed if scenario.specimen is None else scenario.specimen
        topology, generator = topology_of(chip, scenario), np.random.default_rng(specimen)
        self.dispatcher, self.runs = Dispatcher(scheduler, topology), Runs(stream, scenario.migration_s)
        self.heat = Heat(chip, scenario, initial_watts, generator)
        self.sensors = Sensors(topology.sensors, scenario, generator)
        self.governor, self.totals = Governor(chip.cores, scenario), Totals(chip.cores)
        self.step_s = scenario.step_s
        self.peak_at_finish_c, self.own_core_at_finish_c = Doubles(len(stream)), Doubles(len(stream))

    def run(self, peaks_c: Doubles) -> None:
        """Take a step for each item of `peaks_c`, and write the hottest core's temperature into it."""
        dispatcher, runs = self.dispatcher, self.runs
        if self.steps == 0:
            self.sensors.read(self.heat.celsius, 0, 0.0, dispatcher)
            dispatcher.start(0.0)
        for index in range(len(peaks_c)):
            # When the view is full, a task waits outside it, and its response time runs.
            while runs.next_arrival_s() <= dispatcher.view.now_s and dispatcher.view.tasks < MOST_TASKS:
                runs.admit(dispatcher.arrive(runs.next_arrival_s()))
            dispatcher.adjust()
            self._work()
            peaks_c[index] = self.heat.peak_celsius()
            self._report(peaks_c[index])

    def _work(self) -> None:
        view, heat, totals = self.dispatcher.view, self.heat, self.totals
        for core in range(view.cpus):
            frequency = self.governor.frequency(core, view.limit[core], heat.celsius[core])
            view.frequency[core], view.utilisation[core] = frequency, view.queued[core] > 0
            heat.draw(core, self.runs.run(view, core, self.step_s), frequency)
            totals.watts += heat.watts[core]
            if view.queued[core]:
                totals.busy_steps += 1
                totals.lost_steps += 1 - frequency
                totals.throttled_steps += heat.celsius[core] >= self.governor.throttle_c
        totals.moves, self.runs.moves = totals.moves + self.runs.moves, 0
        heat.step()
        for core in range(view.cpus):
            totals.core_c[core] += heat.celsius[core]
        self.steps += 1

    def _report(self, peak_c: float) -> None:
        dispatcher, runs, now_s = self.dispatcher, self.runs, self.steps * self.step_s
        self.governor.sample(dispatcher.view.utilisation, self.steps)
        self.sensors.read(self.heat.celsius, self.steps, now_s, dispatcher)
        dispatcher.observe(now_s)
        for position in range(runs.done_count):
            task = runs.done[position]
            self.peak_at_finish_c[runs.entry[task]] = peak_c
            self.own_core_at_finish_c[runs.entry[task]] = self.heat.celsius[runs.ran_on[task]]
            dispatcher.finish(task)
        runs.done_count = 0
