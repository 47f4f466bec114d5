import math
from typing import Annotated

from annotated_types import Interval

from corewise.jit import component
from corewise.learning.action_values import Tabulated
from corewise.schedulers.parts.agent import Agent
from corewise.schedulers.parts.limits import Among, Celsius, Count, Discount, Fraction
from corewise.thermal.scheduler import Scheduler
from corewise.thermal.view import Topology, View

BINS = 4
BIN_K = 10.0
CYCLING_BIN_K_PER_S = 10.0
MEMORY_S = 2.0


@component
class Dsm(Scheduler):
    """Q-learning of a core and a frequency for each task, under a limit on its latency (DSM, 2014).

    As the ReLeTA paper describes it, its reward mixes temperature and performance. All else is
    reconstructed. The table's rows are bins of ageing (the recent peak) and of thermal cycling (how fast
    the peak has moved). The reward is the task's core's margin under `threshold_c`, less `weight` times
    the share by which the task passed its limit, which is `slowdown` more than its time at full speed.
    """

    learned = ("agent",)

    frequencies: int
    slowdown: float
    weight: float
    threshold_c: float
    agent: Agent
    last_peak_c: float
    ageing_c: float
    cycling_k_per_s: float

    def __init__(
        self,
        topology: Topology,
        among: Among = "least-loaded",
        frequencies: Annotated[int, Interval(ge=1, le=16)] = 2,
        slowdown: Fraction = 0.03,
        weight: Annotated[float, Interval(ge=0, le=1000)] = 100.0,
        alpha: Fraction = 0.1,
        gamma: Discount = 0.0,
        epsilon: Fraction = 0.1,
        settling: Count = 600,
        threshold_c: Celsius = 70.0,
        seed: int = 0,
    ) -> None:
        self.frequencies = frequencies if topology.lowest_frequency < 1 else 1
        self.slowdown, self.weight, self.threshold_c = slowdown, weight, threshold_c
        actions = topology.cpus * self.frequencies
        self.agent = Agent(
            Tabulated(BINS**2, actions), 1, actions, among, alpha, gamma, epsilon, settling, seed
        )

    def on_start(self, view: View) -> None:
        self.last_peak_c = self.ageing_c = view.peak_celsius()
        self.cycling_k_per_s = 0.0

    def on_readings(self, view: View) -> None:
        peak_c, left = view.peak_celsius(), math.exp(-view.elapsed_s / MEMORY_S)
        self.ageing_c = left * self.ageing_c + (1 - left) * peak_c
        self.cycling_k_per_s = left * self.cycling_k_per_s + abs(peak_c - self.last_peak_c) / MEMORY_S
        self.last_peak_c = peak_c

    def place(self, view: View, task: int) -> int:
        self._describe()
        steps_down, cpu = divmod(self.agent.choose(view, task), view.cpus)
        view.limit[cpu] = 1 - (1 - view.lowest_frequency) * steps_down / self.frequencies
        return cpu

    def on_finish(self, view: View, task: int) -> None:
        limit_s = (1 + self.slowdown) * view.work_done_s[task] + 2 * view.elapsed_s
        late = min(max((view.now_s - view.arrived_s[task]) / max(limit_s, 1e-6) - 1, 0.0), 1.0)
        margin = (self.threshold_c - view.celsius(view.cpu_of[task])) / BIN_K
        self._describe()
        self.agent.learn(view, task, margin - self.weight * late)

    def _describe(self) -> None:
        ageing = min(max(int((self.threshold_c - self.ageing_c) / BIN_K + 1), 0), BINS - 1)
        cycling = min(int(self.cycling_k_per_s / CYCLING_BIN_K_PER_S), BINS - 1)
        self.agent.state[0] = ageing * BINS + cycling
