"""The true temperatures of the cores, stepped exactly through the modes of the chip's network."""

import math

import numpy as np

from corewise.jit import Doubles, Floats, component
from corewise.thermal.floorplan import Values
from corewise.thermal.simulator.chip import Chip
from corewise.thermal.simulator.scenario import Scenario

IDLE_WATTS = 0.3
# Leakage is this at the reference temperature, and grows by 2% a kelvin.
LEAKAGE_WATTS, LEAKAGE_REFERENCE_C, LEAKAGE_PER_K = 1.0, 60.0, 0.02
# Standard deviations between cores, of the logarithm, at a variation of 1.
DYNAMIC_SPREAD, LEAKAGE_SPREAD = 0.06, 0.25
# Silicon has failed by then, and leakage would run away to infinity.
HIGHEST_C = 250.0


@component
class Heat:
    celsius: Doubles
    watts: Doubles
    dynamic_scale: Doubles
    leakage_watts: Doubles
    base_c: Doubles  # The air, and the steady heat of the blocks that are not cores.
    shapes: Floats  # A row a core, a column a mode.
    decay: Doubles
    gain: Doubles
    amounts: Doubles
    scratch: Floats

    def __init__(
        self, chip: Chip, scenario: Scenario, initial_watts: float, generator: np.random.Generator
    ) -> None:
        """It starts in the steady state of a dynamic power of `initial_watts` in every core."""
        modes, cores = chip.network.modes, chip.cores
        spread = scenario.variation * generator.standard_normal((2, cores))
        self.dynamic_scale = Doubles.over(np.exp(DYNAMIC_SPREAD * spread[0]))
        self.leakage_watts = Doubles.over(LEAKAGE_WATTS * np.exp(LEAKAGE_SPREAD * spread[1]))
        shapes: Values = modes.shapes[chip.core_blocks]
        uncore = chip.uncore_watts @ modes.drives / modes.rates_per_s
        amounts = (initial_watts + IDLE_WATTS + LEAKAGE_WATTS) * shapes.sum(axis=0) / modes.rates_per_s
        self.base_c = Doubles.over(scenario.ambient_c + shapes @ uncore)
        self.celsius, self.watts = Doubles.over(self.base_c.values + shapes @ amounts), Doubles(cores)
        self.shapes = Floats.over(shapes.astype(np.float32).ravel())
        self.decay = Doubles.over(modes.decay(scenario.step_s))
        self.gain = Doubles.over(modes.gain(scenario.step_s))
        self.amounts, self.scratch = Doubles.over(amounts), Floats(len(amounts))

    def draw(self, core: int, task_watts: float, frequency: float) -> None:
        """Set a core's power for the next step. `task_watts` is at full speed on an average core."""
        leakage = math.exp(LEAKAGE_PER_K * (self.celsius[core] - LEAKAGE_REFERENCE_C))
        dynamic = task_watts * self.dynamic_scale[core] * frequency * frequency
        self.watts[core] = dynamic + IDLE_WATTS + self.leakage_watts[core] * leakage

    def step(self) -> None:
        scratch, modes = self.scratch, len(self.amounts)
        scratch.clear()
        for core in range(len(self.watts)):
            scratch.add_scaled(0, self.shapes, core * modes, modes, self.watts[core])
        for mode in range(modes):
            self.amounts[mode] = self.decay[mode] * self.amounts[mode] + self.gain[mode] * scratch[mode]
            scratch[mode] = self.amounts[mode]
        for core in range(len(self.celsius)):
            self.celsius[core] = self.base_c[core] + self.shapes.dot(core * modes, scratch, 0, modes)

    def peak_celsius(self) -> float:
        peak = -math.inf
        for core in range(len(self.celsius)):
            peak = max(peak, self.celsius[core])
        return peak
