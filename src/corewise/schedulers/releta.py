import math
from typing import Literal

from corewise.jit import Doubles, component
from corewise.learning.action_values import Approximated, Tabulated
from corewise.schedulers.parts.agent import Agent
from corewise.schedulers.parts.limits import Among, Celsius, Count, Discount, Fraction, Seconds, Units
from corewise.thermal.scheduler import Scheduler
from corewise.thermal.view import Topology, View

REWARD_UNIT_K = 10.0
LOAD_LEVELS = 3


@component
class Releta(Scheduler):
    """Q-learning of where to pin each task, from each core's load and temperature trend (ReLeTA, 2021).

    The state has a load L and a temperature T* for each core. T* is where a first-order system with the
    time constant 1/b would settle, as a share of the threshold. The reward is the mean temperature after
    the previous task less the temperature of the chosen core after this one.

    Reconstructed: L as utilisation times frequency; the terms of the reward (`reward=mean` is the other
    reading); the table's rows; the network's shape; and the defaults, which are tuned, `alpha` apart.
    Departures: inputs are centred, errors clipped and steps normalised, so that a rate of 0.8 is stable;
    and it chooses among the least-loaded cores unless `among=all`, as nothing in its reward minds a queue.
    """

    learned = ("agent",)

    tabulated: bool
    rewards_mean: bool
    time_constant_s: float
    trend_s: float
    threshold_c: float
    agent: Agent
    previous_mean_c: float
    # For each CPU.
    load: Doubles
    settling_c: Doubles
    earlier_c: Doubles
    earlier_at_s: Doubles

    def __init__(
        self,
        topology: Topology,
        values: Literal["network", "table"] = "network",
        reward: Literal["core", "mean"] = "core",
        among: Among = "least-loaded",
        alpha: Fraction = 0.8,
        gamma: Discount = 0.0,
        epsilon: Fraction = 0.1,
        settling: Count = 200,
        hidden: Units = 64,
        time_constant_s: Seconds = 0.02,
        trend_s: Seconds = 0.02,
        threshold_c: Celsius = 100.0,
        seed: int = 0,
    ) -> None:
        cpus, self.tabulated, self.rewards_mean = topology.cpus, values == "table", reward == "mean"
        self.time_constant_s, self.trend_s, self.threshold_c = time_constant_s, trend_s, threshold_c
        size = 1 if self.tabulated else 2 * cpus
        q = Tabulated(cpus * LOAD_LEVELS, cpus) if self.tabulated else Approximated(size, hidden, cpus, seed)
        self.agent = Agent(q, size, cpus, among, alpha, gamma, epsilon, settling, seed)
        self.load, self.settling_c = Doubles(cpus), Doubles(cpus)
        self.earlier_c, self.earlier_at_s = Doubles(cpus), Doubles(cpus)

    def on_start(self, view: View) -> None:
        self.previous_mean_c = view.mean_celsius()
        for cpu in range(view.cpus):
            self.load[cpu], self.earlier_at_s[cpu] = 0.0, view.now_s
            self.settling_c[cpu] = self.earlier_c[cpu] = view.celsius(cpu)

    def on_readings(self, view: View) -> None:
        weight = 1 - math.exp(-view.elapsed_s / self.trend_s)
        for cpu in range(view.cpus):
            self.load[cpu] += weight * (view.utilisation[cpu] * view.frequency[cpu] - self.load[cpu])
            read_at_s = view.now_s - view.age_s(cpu)
            if read_at_s - self.earlier_at_s[cpu] >= self.trend_s - 1e-9:
                # Equation 5.
                left = math.exp((self.earlier_at_s[cpu] - read_at_s) / self.time_constant_s)
                self.settling_c[cpu] = (view.celsius(cpu) - self.earlier_c[cpu] * left) / (1 - left)
                self.earlier_c[cpu], self.earlier_at_s[cpu] = view.celsius(cpu), read_at_s

    def place(self, view: View, task: int) -> int:
        self._describe(view)
        return self.agent.choose(view, task)

    def on_finish(self, view: View, task: int) -> None:
        mean_c = view.mean_celsius()
        # Equation 9.
        reward_k = self.previous_mean_c - (mean_c if self.rewards_mean else view.celsius(view.cpu_of[task]))
        self.previous_mean_c = mean_c
        self._describe(view)
        self.agent.learn(view, task, reward_k / REWARD_UNIT_K)

    def _describe(self, view: View) -> None:
        state = self.agent.state
        if self.tabulated:
            state[0] = self._row(view)
            return
        # Equations 6 to 8, centred.
        for cpu in range(view.cpus):
            state[2 * cpu] = self.load[cpu] - 0.5
            state[2 * cpu + 1] = 5 * (self.settling_c[cpu] / self.threshold_c - 0.6)

    def _row(self, view: View) -> int:
        """No table has room for 2n numbers, so a row is the core of highest T* and a level of mean load."""
        hottest, load = 0, 0.0
        for cpu in range(view.cpus):
            load += self.load[cpu] / view.cpus
            if self.settling_c[cpu] > self.settling_c[hottest]:
                hottest = cpu
        return hottest * LOAD_LEVELS + min(int(load * LOAD_LEVELS), LOAD_LEVELS - 1)
