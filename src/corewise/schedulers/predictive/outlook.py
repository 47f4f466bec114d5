"""Every CPU's temperature a little way ahead, and what moving heat between two would do to the hottest."""

import math

from corewise.jit import Doubles, Floats, component
from corewise.schedulers.predictive.background import SLOW_S, Background
from corewise.schedulers.predictive.heats import Heats
from corewise.thermal.view import View


@component
class Outlook:
    """The cost of a placement is the sum over CPUs of exp(temperature / softness), a soft maximum.

    It is scaled so that, for the hottest CPU, a small change in cost is one in kelvins.
    """

    background: Background
    heats: Heats
    horizon_s: float
    softness_k: float
    plans: int
    coupling: Floats  # A row a source: what a kelvin of its rise adds at each CPU.
    # For each CPU.
    heat_k: Doubles
    rise_k: Doubles
    celsius: Floats
    weight: Floats
    pressure: Doubles  # The cost of a little more rise there.

    def __init__(self, background: Background, heats: Heats, horizon_s: float, softness_k: float) -> None:
        cpus = background.cpus
        self.background, self.heats, self.horizon_s, self.softness_k = (
            background,
            heats,
            horizon_s,
            softness_k,
        )
        self.coupling, self.celsius, self.weight = Floats(cpus * cpus), Floats(cpus), Floats(cpus)
        self.heat_k, self.rise_k, self.pressure = Doubles(cpus), Doubles(cpus), Doubles(cpus)

    def refresh(self, view: View) -> None:
        cpus = view.cpus
        # The weights change slowly, and copying them is the dearest part of a plan.
        if self.plans % cpus == 0:
            self._copy_coupling(cpus)
        self.plans += 1
        for cpu in range(cpus):
            self.heat_k[cpu] = self.heats.on(view, cpu, True)
            self.rise_k[cpu] = self.heats.gain[cpu] * self.heat_k[cpu]
        self.background.suppose(self.rise_k, self.horizon_s)
        peak_c = -math.inf
        for cpu in range(cpus):
            self.celsius[cpu] = self.background.true_c(cpu) + self.rise_k[cpu]
            peak_c = max(peak_c, self.celsius[cpu])
        for cpu in range(cpus):
            self.weight[cpu] = math.exp(max((self.celsius[cpu] - peak_c) / self.softness_k, -60.0))
        for cpu in range(cpus):
            self.pressure[cpu] = self.coupling.dot(cpu * cpus, self.weight, 0, cpus)

    def least_cost(self, one: int, other: int, heat_k: float) -> float:
        """A bound on `cost`, which is convex, from its slope alone."""
        gain = self.heats.gain
        return heat_k * (gain[other] * self.pressure[other] - gain[one] * self.pressure[one])

    def cost(self, one: int, taken_k: float, other: int, given_k: float) -> float:
        """Of taking heat from one CPU and giving heat to another: exact for those two, linear elsewhere."""
        cpus = len(self.celsius)
        less_k, more_k = self.heats.gain[one] * taken_k, self.heats.gain[other] * given_k
        cost = more_k * self.pressure[other] - less_k * self.pressure[one]
        for cpu in (one, other):
            change_k = more_k * self.coupling[other * cpus + cpu] - less_k * self.coupling[one * cpus + cpu]
            curve_k = self.softness_k * math.expm1(min(change_k / self.softness_k, 200.0)) - change_k
            cost += self.weight[cpu] * curve_k * (0.5 if one == other else 1.0)
        return cost

    def _copy_coupling(self, cpus: int) -> None:
        slow_share = -math.expm1(-self.horizon_s / SLOW_S)
        for source in range(cpus):
            for cpu in range(cpus):
                own = source == cpu
                self.coupling[source * cpus + cpu] = own + self.background.coupling(source, cpu, slow_share)
