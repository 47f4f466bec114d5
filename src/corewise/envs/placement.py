"""The agent is a scheduler, and a step places one task."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corewise.envs.turns import Info, SimulatedEnv, Turn
from corewise.jit import component
from corewise.learning.hashing import Random
from corewise.schedulers.parts.limits import Among, Celsius, Kelvins
from corewise.schedulers.parts.loads import any_candidate, highest_load
from corewise.studies.running.progress import Progress
from corewise.studies.scheduling.cases import Case
from corewise.thermal.scheduler import Scheduler
from corewise.thermal.view import View

READING, QUEUED, CANDIDATE, ROWS = range(4)
UNIT_K, MOST_UNITS, MOST_QUEUED = 10.0, 20.0, 16.0


class PlacementSettings(Case):
    among: Among = "least-loaded"
    threshold_c: Celsius = 70.0
    waiting_k: Kelvins = 2.0


@component
class Relay(Scheduler):
    """The reward is the mean, since the last task was placed, of the margin under the threshold."""

    turn: Turn
    least_loaded: bool
    threshold_c: float
    waiting_k: float
    random: Random
    now_s: float
    intervals: int

    def __init__(self, turn: Turn, settings: PlacementSettings, seed: int) -> None:
        self.turn, self.least_loaded, self.random = turn, settings.among == "least-loaded", Random(seed)
        self.threshold_c, self.waiting_k = settings.threshold_c, settings.waiting_k

    def on_readings(self, view: View) -> None:
        self.intervals += 1
        self.turn.reward += (self._margin(view) - self.turn.reward) / self.intervals

    def place(self, view: View, task: int) -> int:
        seen, highest = self.turn.observation, highest_load(view, self.least_loaded)
        for cpu in range(view.cpus):
            above = (view.celsius(cpu) - self.threshold_c) / UNIT_K
            seen[READING * view.cpus + cpu] = max(-MOST_UNITS, min(above, MOST_UNITS))
            seen[QUEUED * view.cpus + cpu] = min(view.queued[cpu], MOST_QUEUED)
            seen[CANDIDATE * view.cpus + cpu] = view.load(cpu) <= highest
        if self.intervals == 0:
            self.turn.reward = self._margin(view)
        self.now_s, self.intervals = view.now_s, 0
        cpu = self.turn.ask()
        return cpu if view.load(cpu) <= highest else any_candidate(view, True, self.random)

    def _margin(self, view: View) -> float:
        waiting = view.tasks
        for cpu in range(view.cpus):
            waiting -= view.queued[cpu] > 0
        return (self.threshold_c - view.peak_celsius() - self.waiting_k * waiting) / UNIT_K


class PlacementEnv(SimulatedEnv):
    """Action `n` pins the task to core `n`. It takes any setting of a scenario."""

    def __init__(self, **settings: Any) -> None:
        self.settings = self._validated(PlacementSettings, settings)
        self._experiment = self.settings.experiment(Path(), Progress(), None)
        self._cores = cores = self._experiment.chip.cores
        low, high = np.array([[-MOST_UNITS, 0, 0], [MOST_UNITS, MOST_QUEUED, 1]], np.float32).repeat(cores, 1)
        super().__init__(cores, low, high)

    def action_masks(self) -> NDArray[np.bool]:
        """The cores on which the task may go, under the name that maskable agents look for."""
        return np.equal(self._observation[CANDIDATE * self._cores :], 1)

    def _episode(self, turn: Turn, seed: int) -> Callable[[], Info]:
        experiment = self._experiment
        relay = self._relay = Relay(turn, self.settings, seed)
        return lambda: {"seed": seed} | experiment.measure(relay, seed)

    def _info(self) -> Info:
        return {"now_s": self._relay.now_s}
