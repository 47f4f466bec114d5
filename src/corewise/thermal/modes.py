"""Patterns of temperature that decay independently, so that any interval is one exact step."""

from dataclasses import dataclass

import numpy as np

from corewise.thermal.floorplan import Values

# Rows are stepped in batches that stay in the processor's cache.
BATCH_ITEMS = 1 << 16


@dataclass(frozen=True)
class Modes:
    """With `rise = shapes @ amounts`, each amount obeys d(amount)/dt = watts @ drives - rate * amount."""

    rates_per_s: Values
    shapes: Values
    """A row a node, a column a mode."""
    drives: Values
    """A row a block."""
    at_blocks: Values
    """A row a block: its rise, for an amount of one."""

    def decay(self, seconds: float) -> Values:
        """The share of each amount that is left after `seconds`."""
        return np.exp(-self.rates_per_s * seconds)

    def gain(self, seconds: float) -> Values:
        """What each amount gains in `seconds` from a constant drive of one."""
        gain: Values = -np.expm1(-self.rates_per_s * seconds) / self.rates_per_s
        return gain

    def advance(self, amounts: Values, watts: Values, seconds: float) -> tuple[Values, Values]:
        """Hold each row of `watts` for `seconds`. Gives the last amounts, and each row's rises."""
        gains, decay, rises = self.drives * self.gain(seconds), self.decay(seconds), np.empty(watts.shape)
        rows = max(BATCH_ITEMS // len(decay), 64)
        for first in range(0, len(watts), rows):
            history = watts[first : first + rows] @ gains
            history[0] += decay * amounts
            _accumulate(history, decay)
            np.matmul(history, self.at_blocks.T, out=rises[first : first + rows])
            amounts = history[-1]
        return amounts, rises


def _accumulate(rows: Values, decay: Values) -> None:
    """rows[k] += decay * rows[k - 1] for each k in turn, by solving the odd rows first (Brent and Kung)."""
    if len(rows) > 1:
        rows[1::2] += decay * rows[:-1:2]
        _accumulate(rows[1::2], decay * decay)
        rows[2::2] += decay * rows[1:-1:2]
