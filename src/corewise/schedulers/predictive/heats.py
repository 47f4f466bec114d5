"""How much each task warms its CPU, and how much each CPU makes of it."""

import math

from corewise.jit import Doubles, Int32s, component
from corewise.schedulers.predictive.background import NOISE_K2
from corewise.thermal.view import MOST_TASKS, NONE, View

FIRST_HEAT_K, FIRST_SPREAD_K2 = 12.0, 36.0
WANDER_K2_PER_S = 0.1
# A reading this many deviations from the forecast means that the task has entered a new phase.
NEW_PHASE_DEVIATIONS = 4.0
TASKS_REMEMBERED = 200
LAST_GAIN_RATE = 0.02
# A move says little about gains unless the task's heat is well above this.
TELLING_RISE_K = 8.0


@component
class Heats:
    """A CPU's rise is its gain, times its tasks' mean heat, times the square of the frequency.

    A Kalman filter follows each task's heat. A task that has moved shows how two CPUs' gains compare.
    """

    learned = ("gain", "moves_seen", "usual_k", "spread_k2", "tasks_seen")

    frozen: bool
    caution: float
    gain: Doubles
    moves_seen: int
    usual_k: float
    spread_k2: float
    tasks_seen: int
    # For each task.
    heat_k: Doubles
    doubt_k2: Doubles
    measured_on: Int32s
    measured_at_s: Doubles

    def __init__(self, cpus: int, caution: float) -> None:
        self.caution, self.gain = caution, Doubles(cpus, 1)
        self.usual_k, self.spread_k2 = FIRST_HEAT_K, FIRST_SPREAD_K2
        self.heat_k, self.doubt_k2 = Doubles(MOST_TASKS), Doubles(MOST_TASKS)
        self.measured_on, self.measured_at_s = Int32s(MOST_TASKS), Doubles(MOST_TASKS)

    def open(self, view: View, task: int) -> None:
        self.heat_k[task], self.doubt_k2[task] = self.usual_k, self.spread_k2
        self.measured_on[task], self.measured_at_s[task] = NONE, view.now_s

    def close(self, task: int) -> None:
        if self.measured_on[task] != NONE and not self.frozen:
            self.tasks_seen += 1
            rate, surprise_k = (
                1 / min(self.tasks_seen + 4, TASKS_REMEMBERED),
                self.heat_k[task] - self.usual_k,
            )
            self.usual_k += rate * surprise_k
            self.spread_k2 += rate * (surprise_k**2 + self.doubt_k2[task] - self.spread_k2)

    def of_task(self, task: int, cautious: bool) -> float:
        """A cautious figure is higher the less is known, so that a new task is taken to be a hot one."""
        return self.heat_k[task] + (self.caution * math.sqrt(self.doubt_k2[task]) if cautious else 0.0)

    def on(self, view: View, cpu: int, cautious: bool) -> float:
        """The mean heat of all that runs on a CPU."""
        total, task = view.foreign[cpu] * self.usual_k, view.first[cpu]
        while task != NONE:
            total += self.of_task(task, cautious)
            task = view.following[task]
        return total / max(view.queued[cpu] + view.foreign[cpu], 1)

    def past_rise_k(self, view: View, cpu: int) -> float:
        heat_k = self.on(view, cpu, False) if view.queued[cpu] else self.usual_k
        return self._scale(view, cpu) * heat_k

    def learn(self, view: View, cpu: int, rise_k: float) -> None:
        share = self._scale(view, cpu) / (view.queued[cpu] + view.foreign[cpu])
        expected_k = self.past_rise_k(view, cpu)
        error_k, variance_k2, task = rise_k - expected_k, NOISE_K2, view.first[cpu]
        while task != NONE:
            self.doubt_k2[task] += WANDER_K2_PER_S * (view.now_s - self.measured_at_s[task])
            variance_k2 += share**2 * self.doubt_k2[task]
            task = view.following[task]
        task = view.first[cpu]
        if view.queued[cpu] == 1 and self.measured_on[task] != NONE and self.measured_on[task] != cpu:
            trust = NOISE_K2 / variance_k2 * expected_k / (expected_k**2 + TELLING_RISE_K**2)
            self._compare(view, self.measured_on[task], cpu, trust * error_k)
        doubt_added_k2 = 0.0
        if error_k**2 > NEW_PHASE_DEVIATIONS**2 * variance_k2:
            doubt_added_k2 = self.spread_k2
            variance_k2 += view.queued[cpu] * share**2 * doubt_added_k2
        while task != NONE:
            self.doubt_k2[task] += doubt_added_k2
            weight = share * self.doubt_k2[task] / variance_k2
            self.heat_k[task] = max(self.heat_k[task] + weight * error_k, 0.0)
            self.doubt_k2[task] *= 1 - weight * share
            self.measured_on[task] = cpu if view.queued[cpu] == 1 else NONE
            self.measured_at_s[task] = view.now_s
            task = view.following[task]

    def _scale(self, view: View, cpu: int) -> float:
        return self.gain[cpu] * view.utilisation[cpu] * view.frequency[cpu] ** 2

    def _compare(self, view: View, source: int, target: int, excess: float) -> None:
        if self.frozen:
            return
        self.moves_seen += 1
        rate = max(1 / (2 + self.moves_seen / view.cpus / 2), LAST_GAIN_RATE)
        factor = math.exp(rate * max(-0.2, min(excess, 0.2)))
        self.gain[target] *= factor
        self.gain[source] /= factor
