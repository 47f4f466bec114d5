"""Frequency limits that hold the hottest CPUs to one temperature for the coming interval."""

import math

from corewise.jit import Doubles, component
from corewise.schedulers.predictive.background import Background
from corewise.schedulers.predictive.heats import Heats
from corewise.thermal.view import View

HALVINGS = 8


@component
class Ceiling:
    """Cooling the peak is cheap when one CPU makes it, and dear when many do.

    So the ceiling is the budget's level where one CPU is slowed, and `give_k` higher for each
    factor of e by which holding it costs more. With no give it is a plain cap.
    """

    background: Background
    heats: Heats
    give_k: float
    peak_c: float  # At full speed.
    idle_c: Doubles
    rise_k: Doubles

    def __init__(self, background: Background, heats: Heats, give_k: float) -> None:
        self.background, self.heats, self.give_k = background, heats, give_k
        self.idle_c, self.rise_k = Doubles(background.cpus), Doubles(background.cpus)

    def forecast(self, view: View) -> None:
        for cpu in range(view.cpus):
            self.rise_k[cpu] = self.heats.gain[cpu] * self.heats.on(view, cpu, True)
        self.background.suppose(self.rise_k, view.elapsed_s)
        self.peak_c = -math.inf
        for cpu in range(view.cpus):
            self.idle_c[cpu] = self.background.true_c(cpu)
            self.peak_c = max(self.peak_c, self.idle_c[cpu] + self.rise_k[cpu])

    def hold(self, view: View, level_c: float) -> None:
        low_c, high_c = level_c, self.peak_c
        # Nothing is gained below the hottest that a CPU would be at its slowest.
        for cpu in range(view.cpus):
            low_c = max(low_c, self.idle_c[cpu] + self.rise_k[cpu] * view.lowest_frequency**2)
        for _ in range(HALVINGS if low_c < high_c else 0):
            middle_c = (low_c + high_c) / 2
            if self._price(view, middle_c) > math.exp(min((middle_c - level_c) / self.give_k, 50.0)):
                low_c = middle_c
            else:
                high_c = middle_c
        for cpu in range(view.cpus):
            view.limit[cpu] = max(self._frequency(cpu, high_c), view.lowest_frequency)

    def _price(self, view: View, ceiling_c: float) -> float:
        """The delay that a little less ceiling would add. It is 1 for one CPU that is barely slowed."""
        price = 0.0
        for cpu in range(view.cpus):
            frequency = self._frequency(cpu, ceiling_c)
            if frequency < 1:
                price += 1 / (frequency * frequency)
        return price

    def _frequency(self, cpu: int, ceiling_c: float) -> float:
        room_k = ceiling_c - self.idle_c[cpu]
        return math.sqrt(room_k / self.rise_k[cpu]) if 0 < room_k < self.rise_k[cpu] - 1e-6 else 1.0
