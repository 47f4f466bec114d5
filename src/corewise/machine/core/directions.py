"""Predictors of a branch's direction."""

from corewise.jit import Bytes, Int64s, component, inline, out_of_line
from corewise.machine.memory.level import ADDRESS_MASK

BIMODAL_COUNTERS = 16381
PERCEPTRONS, HISTORY_LENGTH = 163, 24
THRESHOLD = round(1.93 * HISTORY_LENGTH + 14)


@component
class Bimodal:
    """Two-bit counters (Smith, 1981)."""

    counters: Bytes

    def __init__(self) -> None:
        self.counters = Bytes(BIMODAL_COUNTERS)

    @inline
    def predict_and_train(self, ip: int, taken: bool) -> bool:
        slot = (ip & ADDRESS_MASK) % BIMODAL_COUNTERS
        count = self.counters[slot]
        self.counters[slot] = max(0, min(3, count + 2 * taken - 1))
        return count >= 2


@component
class Perceptron:
    """Perceptrons over the global history (Jiménez and Lin, 2001), with 8-bit weights."""

    weights: Int64s
    history: int

    def __init__(self) -> None:
        self.weights = Int64s(PERCEPTRONS * (HISTORY_LENGTH + 1))

    @out_of_line
    def predict_and_train(self, ip: int, taken: bool) -> bool:
        first, output = ip % PERCEPTRONS * (HISTORY_LENGTH + 1), 0
        inputs = self.history << 1 | 1  # The lowest is the bias's.
        for bit in range(HISTORY_LENGTH + 1):
            output += self.weights[first + bit] * _sign(inputs >> bit & 1)
        if (output >= 0) != taken or abs(output) <= THRESHOLD:
            for bit in range(HISTORY_LENGTH + 1):
                trained = self.weights[first + bit] + _sign(inputs >> bit & 1) * _sign(taken)
                self.weights[first + bit] = max(-128, min(127, trained))
        self.history = (self.history << 1 | taken) & (1 << HISTORY_LENGTH) - 1
        return output >= 0


@inline
def _sign(bit: int) -> int:
    return 2 * bit - 1
