"""Readings as hardware gives them: offset, noisy, in whole degrees, and perhaps slow or shared."""

import math

import numpy as np

from corewise.jit import Doubles, component
from corewise.learning.hashing import Random
from corewise.thermal.scheduler import Dispatcher
from corewise.thermal.simulator.scenario import Scenario

# Standard deviations at a sensor error of 1.
OFFSET_K, NOISE_K = 1.0, 0.5
NOISE_DRAWS = 4096


@component
class Sensors:
    """A sensor that several cores share reads the hottest of them."""

    cores_per_sensor: int
    period_steps: int
    whole_degrees: bool
    offset_k: Doubles
    noise_k: Doubles
    random: Random

    def __init__(self, sensors: int, scenario: Scenario, generator: np.random.Generator) -> None:
        self.cores_per_sensor = scenario.cores_per_sensor
        self.period_steps = max(round(scenario.sensor_period_s / scenario.step_s), 1)
        self.whole_degrees = scenario.sensor_error > 0
        self.offset_k = Doubles.over(generator.normal(0, OFFSET_K * scenario.sensor_error, sensors))
        self.noise_k = Doubles.over(generator.normal(0, NOISE_K * scenario.sensor_error, NOISE_DRAWS))
        self.random = Random(int(generator.integers(1 << 32)))

    def read(self, celsius: Doubles, step: int, now_s: float, into: Dispatcher) -> None:
        if step % self.period_steps:
            return
        for sensor in range(len(self.offset_k)):
            first, hottest = sensor * self.cores_per_sensor, -math.inf
            for core in range(first, min(first + self.cores_per_sensor, len(celsius))):
                hottest = max(hottest, celsius[core])
            reading = hottest + self.offset_k[sensor] + self.noise_k[self.random.below(NOISE_DRAWS)]
            into.record(sensor, math.floor(reading + 0.5) if self.whole_degrees else reading, now_s)
