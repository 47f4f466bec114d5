"""The frequency that a core really runs at: what the governor asks, within the limits and the steps."""

import math

from corewise.jit import Doubles, component
from corewise.thermal.simulator.scenario import Scenario

UP_THRESHOLD = 0.8


@component
class Governor:
    """`ondemand` follows Linux's `od_update`; `performance` always asks for full speed."""

    on_demand: bool
    period_steps: int
    lowest: float
    step: float  # Between two frequencies that the hardware offers, or 0 if it offers any.
    obeys_limits: bool
    throttle_c: float
    busy_steps: Doubles
    wanted: Doubles

    def __init__(self, cores: int, scenario: Scenario) -> None:
        self.on_demand = scenario.governor == "ondemand"
        self.period_steps = max(round(scenario.governor_period_s / scenario.step_s), 1)
        self.lowest, self.obeys_limits = scenario.lowest_frequency, scenario.frequency_control
        self.step = (1 - self.lowest) / (scenario.frequency_steps - 1) if scenario.frequency_steps else 0
        self.throttle_c = scenario.throttle_c
        self.busy_steps, self.wanted = Doubles(cores), Doubles(cores, 1)

    def sample(self, utilisation: Doubles, step: int) -> None:
        if not self.on_demand:
            return
        for core in range(len(self.wanted)):
            self.busy_steps[core] += utilisation[core]
            if step % self.period_steps == 0:
                load = self.busy_steps[core] / self.period_steps
                self.wanted[core] = 1.0 if load > UP_THRESHOLD else self.lowest + load * (1 - self.lowest)
                self.busy_steps[core] = 0.0

    def frequency(self, core: int, limit: float, celsius: float) -> float:
        if celsius >= self.throttle_c:
            return self.lowest
        frequency = self.wanted[core]
        if self.obeys_limits and limit < frequency:
            frequency = max(limit, self.lowest)
        if self.step > 0:
            frequency = 1 - self.step * math.ceil((1 - frequency) / self.step - 1e-9)
        return frequency
