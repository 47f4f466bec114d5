"""What a CPU would read if it were idle now, learned from the CPUs that are."""

import math

from corewise.jit import Doubles, Floats, component

QUICK_S, SLOW_S = 0.04, 0.15  # The time constants through which one CPU warms another.
NOISE_K2 = 0.4  # The variance of a reading.
DRIFT_K2_PER_S = 0.3
# Most of the difference between idle readings is the sensors' error, and the rest is leakage.
SENSOR_SHARE_OF_OFFSET = 0.85
# Sensors vary no more than this. Past it, the offsets are heat that the weights have yet to explain.
SENSOR_K2 = 2.5
USUAL_S = 0.4
FIRST_RATE, LAST_RATE, LESSONS_PER_INPUT = 0.1, 0.01, 50
QUIET_K2_PER_CPU = 10.0
OFFSET_LESSONS = 300


@component
class Background:
    """A drift that the whole chip shares, plus a CPU's offset and a weighted sum of every recent rise.

    The weights are learned by normalised least mean squares, from how far a reading and the inputs are
    from their recent means, in which drift and offset cancel. A Kalman filter follows the drift.
    """

    learned = ("weights", "offset_k", "sensor_share", "lessons")

    frozen: bool
    cpus: int
    width: int
    weights: Floats  # A row a CPU.
    offset_k: Doubles
    lessons: Doubles
    sensor_share: float
    drift_c: float
    drift_doubt_k2: float
    errors_k: float
    error_count: int
    # For each CPU its slow rise, then its quick one less that.
    inputs: Floats
    next_inputs: Floats
    # For each CPU, its recent means while idle.
    usual_inputs: Floats
    usual_c: Doubles
    taught_at_s: Doubles
    change: Floats

    def __init__(self, cpus: int) -> None:
        self.cpus, self.width = cpus, 2 * cpus
        self.weights, self.usual_inputs = Floats(cpus * self.width), Floats(cpus * self.width)
        self.offset_k, self.lessons = Doubles(cpus), Doubles(cpus)
        self.usual_c, self.taught_at_s = Doubles(cpus), Doubles(cpus)
        self.inputs, self.next_inputs, self.change = (
            Floats(self.width),
            Floats(self.width),
            Floats(self.width),
        )

    def start(self, celsius: float) -> None:
        self.inputs.clear()
        self.usual_inputs.clear()
        self.drift_c, self.drift_doubt_k2 = celsius, 100.0
        for cpu in range(self.cpus):
            self.usual_c[cpu], self.taught_at_s[cpu] = celsius, -math.inf

    def suppose(self, rise_k: Doubles, seconds: float) -> None:
        """Make `reading_c` answer for the end of `seconds` with these rises."""
        quick_share, slow_share = -math.expm1(-seconds / QUICK_S), -math.expm1(-seconds / SLOW_S)
        for cpu in range(self.cpus):
            slow = self.inputs[2 * cpu]
            quick = self.inputs[2 * cpu + 1] + slow
            # The last term keeps a long-idle CPU's input from becoming a denormal, which is slow.
            slow += slow_share * (rise_k[cpu] - slow) + 1e-6
            quick += quick_share * (rise_k[cpu] - quick)
            self.next_inputs[2 * cpu], self.next_inputs[2 * cpu + 1] = slow, quick - slow

    def advance(self, rise_k: Doubles, seconds: float) -> None:
        self.suppose(rise_k, seconds)
        self.inputs.clear()
        self.inputs.add_scaled(0, self.next_inputs, 0, self.width, 1.0)
        self.drift_doubt_k2 += DRIFT_K2_PER_S * seconds

    def reading_c(self, cpu: int) -> float:
        warmed_k = self.weights.dot(cpu * self.width, self.next_inputs, 0, self.width)
        return self.drift_c + self.offset_k[cpu] + warmed_k

    def true_c(self, cpu: int) -> float:
        return self.reading_c(cpu) - self.sensor_share * self.offset_k[cpu]

    def coupling(self, source: int, cpu: int, slow_share: float) -> float:
        """What a kelvin more of rise at `source` adds at `cpu`, once its slow input has gone that far."""
        start = cpu * self.width + 2 * source
        return self.weights[start] * slow_share + self.weights[start + 1] * (1 - slow_share)

    def learn(self, cpu: int, celsius: float, now_s: float) -> None:
        """From an idle CPU. Call `settle` after the last."""
        error_k = celsius - self.reading_c(cpu)
        self.errors_k += error_k
        self.error_count += 1
        if self.frozen:
            return
        self.lessons[cpu] += 1
        # While the drift is in doubt, it is to blame.
        trust = NOISE_K2 / (NOISE_K2 + self.drift_doubt_k2)
        self.offset_k[cpu] += trust * error_k / min(self.lessons[cpu] + 1, OFFSET_LESSONS)
        self._learn_weights(cpu, celsius, now_s)

    def settle(self) -> None:
        share = self.drift_doubt_k2 / (self.error_count * self.drift_doubt_k2 + NOISE_K2)
        self.drift_c += share * self.errors_k
        self.drift_doubt_k2 *= 1 - share * self.error_count
        self.errors_k, self.error_count = 0.0, 0
        if self.frozen:
            return
        # What all the offsets have in common is drift.
        common_k = 0.0
        for cpu in range(self.cpus):
            common_k += self.offset_k[cpu] / self.cpus
        variance_k2 = 0.0
        for cpu in range(self.cpus):
            self.offset_k[cpu] -= common_k
            variance_k2 += self.offset_k[cpu] ** 2 / self.cpus
        self.sensor_share = SENSOR_K2 / max(variance_k2, SENSOR_K2 / SENSOR_SHARE_OF_OFFSET)
        self.drift_c += common_k

    def _learn_weights(self, cpu: int, celsius: float, now_s: float) -> None:
        change, width, row = self.change, self.width, cpu * self.width
        change.clear()
        change.add_scaled(0, self.inputs, 0, width, 1.0)
        change.add_scaled(0, self.usual_inputs, row, width, -1.0)
        change_k, kept = celsius - self.usual_c[cpu], math.exp((self.taught_at_s[cpu] - now_s) / USUAL_S)
        rate = max(FIRST_RATE / (1 + self.lessons[cpu] / (LESSONS_PER_INPUT * width)), LAST_RATE)
        error_k = change_k - self.weights.dot(row, change, 0, width)
        size_k2 = change.dot(0, change, 0, width) + QUIET_K2_PER_CPU * self.cpus
        self.weights.add_scaled(row, change, 0, width, kept * rate * error_k / size_k2)
        self.usual_inputs.add_scaled(row, change, 0, width, 1 - kept)
        self.usual_c[cpu] += (1 - kept) * change_k
        self.taught_at_s[cpu] = now_s
