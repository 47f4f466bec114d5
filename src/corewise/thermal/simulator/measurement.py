"""Trains a scheduler, runs it, and turns what happened into the metrics of docs/thermal-scheduling.md."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from corewise.errors import InputError
from corewise.jit import Doubles, compiled
from corewise.thermal.floorplan import Values
from corewise.thermal.metrics import Result, response_metrics, temperature_metrics
from corewise.thermal.scheduler import Scheduler
from corewise.thermal.simulator.chip import Chip
from corewise.thermal.simulator.heat import HIGHEST_C
from corewise.thermal.simulator.scenario import MOST_STEPS, Scenario
from corewise.thermal.simulator.simulation import Simulation, Totals
from corewise.thermal.simulator.tasks import Program, Stream, arrivals_per_s, generated

CURVE_POINTS = 20
MOST_TRAINING_STEPS = 500_000
# Tasks that are still running this long after the last arrival, in mean tasks' work, count as ending then.
DRAIN_WORK = 600
# Compiled code cannot be interrupted, so it returns this often.
STRETCH_STEPS = 1000


@dataclass(frozen=True)
class Experiment:
    """Tasks are generated, or are those of `listed`, which are measured until the last one ends."""

    scenario: Scenario
    chip: Chip
    listed: Stream | None = None
    programs: Sequence[Program] = ()

    def measure(
        self,
        scheduler: Scheduler,
        seed: int,
        checkpoint: Callable[[], None] = lambda: None,
        trains: bool = False,
    ) -> Result:
        """Under one seed, every scheduler meets the same chip and the same tasks.

        One that learns is trained first. `trains` puts any other through the same.
        """
        curve = self.train(scheduler, seed, checkpoint) if trains or scheduler.learned else None
        scenario = self.scenario
        start_s, seconds = scenario.warmup_s, scenario.measured_s
        if self.listed:
            start_s, seconds = 0.0, self.listed.span_s(self.chip.cores)
        stream = self.listed or self._generated(start_s + seconds, [seed, 1])
        measured = stream.arrival_s >= start_s
        if not measured.any():
            raise InputError("no task arrives in the measured time; raise load or measured_s")
        episode = _Episode(self, stream, start_s + seconds, scheduler, seed, checkpoint)
        episode.advance(start_s)
        totals = episode.simulation.totals = Totals(self.chip.cores)
        peaks_c = episode.advance(seconds)
        if self.listed:
            peaks_c = np.concatenate([peaks_c, *episode.drain()])
        result = _totalled(peaks_c, totals, scenario.step_s)
        if not self.listed:
            episode.drain()
        return result | episode.responses(measured) | {"learning_curve": curve}

    def train(
        self, scheduler: Scheduler, seed: int, checkpoint: Callable[[], None] = lambda: None
    ) -> Result | None:
        """Gives the learning curve."""
        tasks, cores = self.scenario.training_tasks, self.chip.cores
        longest_s = MOST_TRAINING_STEPS * self.scenario.step_s
        if not tasks:
            return None
        if self.listed:
            stream = self.listed.repeated(tasks, cores)
            seconds = min(stream.span_s(cores), longest_s)
        else:
            seconds = min(tasks / arrivals_per_s(self.scenario, cores), longest_s)
            stream = self._generated(seconds, [seed, 2])
        episode = _Episode(self, stream, seconds, scheduler, seed, checkpoint)
        curve: Result = {"tasks": [], "mean_peak_c": []}
        for _ in range(CURVE_POINTS):
            curve["mean_peak_c"].append(float(episode.advance(seconds / CURVE_POINTS).mean()))
            curve["tasks"].append(episode.simulation.runs.admitted)
        return curve

    def _generated(self, seconds: float, seed: list[int]) -> Stream:
        return generated(self.scenario, self.chip.cores, seconds, np.random.default_rng(seed), self.programs)


class _Episode:
    def __init__(
        self,
        experiment: Experiment,
        stream: Stream,
        seconds: float,
        scheduler: Scheduler,
        seed: int,
        checkpoint: Callable[[], None],
    ) -> None:
        chip, self.stream, self.checkpoint = experiment.chip, stream, checkpoint
        watts = stream.joules / max(seconds * chip.cores, stream.work_s.sum())
        self.simulation = Simulation(chip, experiment.scenario, stream, scheduler, seed, watts)

    def advance(self, seconds: float) -> Values:
        """The hottest core's temperature after each step."""
        peaks_c = np.zeros(math.ceil(seconds / self.simulation.step_s - 1e-9))
        for start in range(0, len(peaks_c), STRETCH_STEPS):
            self.checkpoint()
            stretch = peaks_c[start : start + STRETCH_STEPS]
            compiled(self.simulation.run)(Doubles.over(stretch))
            if not (stretch < HIGHEST_C).all():
                raise InputError(f"the chip passed {HIGHEST_C:g} C: give it less power or better cooling")
        return peaks_c

    def drain(self) -> list[Values]:
        """Run until the last task ends. No stretch overshoots, as no task outruns its work."""
        simulation, view, stretches = self.simulation, self.simulation.dispatcher.view, []
        last_step = simulation.steps + min(
            DRAIN_WORK * max(self.stream.work_s.mean() / simulation.step_s, 1), MOST_STEPS
        )
        while (view.tasks or simulation.runs.admitted < len(self.stream)) and simulation.steps < last_step:
            stretches.append(self.advance(max(simulation.runs.left_s.values.max(), simulation.step_s)))
        return stretches

    def responses(self, measured: NDArray[np.bool]) -> Result:
        simulation = self.simulation
        finished_s = simulation.runs.finished_s.values
        response_s = (np.minimum(finished_s, simulation.dispatcher.view.now_s) - self.stream.arrival_s)[
            measured
        ]
        finished = measured & np.isfinite(finished_s)

        def at_finish(celsius: Doubles) -> float | None:
            return float(celsius.values[finished].mean()) if finished.any() else None

        return response_metrics(response_s) | {
            "unfinished": int(measured.sum() - finished.sum()),
            "peak_at_finish_c": at_finish(simulation.peak_at_finish_c),
            "own_core_at_finish_c": at_finish(simulation.own_core_at_finish_c),
        }


def _totalled(peaks_c: Values, totals: Totals, step_s: float) -> Result:
    steps, busy_steps = len(peaks_c), max(totals.busy_steps, 1)
    return temperature_metrics(np.full(steps, step_s), peaks_c, totals.core_c.values / steps) | {
        "mean_watts": totals.watts / steps,
        "lost_cycles": totals.lost_steps / busy_steps,
        "throttled": totals.throttled_steps / busy_steps,
        "moves_per_s": totals.moves / (steps * step_s),
    }
