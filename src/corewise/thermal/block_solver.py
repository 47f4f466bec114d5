"""The block model, stepped exactly through its modes."""

import numpy as np

from corewise.thermal.config import Config
from corewise.thermal.floorplan import Floorplan, Values
from corewise.thermal.network import Network

# Rows are stepped in batches that stay in the processor's cache.
BATCH_ITEMS = 1 << 16


class BlockSolver:
    """Its state is the temperature of every node."""

    def __init__(self, floorplan: Floorplan, config: Config) -> None:
        self._network, self._config = Network(floorplan, config), config

    def state_of(self, nodes_kelvin: Values) -> Values:
        return nodes_kelvin

    def nodes_kelvin(self, state: Values) -> Values:
        return state

    def cells_kelvin(self, state: Values) -> None:
        return None

    def steady(self, watts: Values) -> Values:
        return self._network.steady_kelvin(watts)

    def advance(self, state: Values, watts: Values) -> tuple[Values, Values]:
        modes, seconds = self._network.modes, self._config.sampling_intvl
        in_die = modes.shapes[: watts.shape[1]]
        gains, decay = in_die * modes.gain(seconds), modes.decay(seconds)
        amounts, rises = self._network.amounts(state), np.empty(watts.shape)
        rows = max(BATCH_ITEMS // len(decay), 64)
        for first in range(0, len(watts), rows):
            history = watts[first : first + rows] @ gains
            history[0] += decay * amounts
            _accumulate(history, decay)
            np.matmul(history, in_die.T, out=rises[first : first + rows])
            amounts = history[-1]
        return self._config.ambient + modes.shapes @ amounts, self._config.ambient + rises


def _accumulate(rows: Values, decay: Values) -> None:
    """rows[k] += decay * rows[k - 1] for each k in turn, by solving the odd rows first (Brent and Kung)."""
    if len(rows) > 1:
        rows[1::2] += decay * rows[:-1:2]
        _accumulate(rows[1::2], decay * decay)
        rows[2::2] += decay * rows[1:-1:2]
