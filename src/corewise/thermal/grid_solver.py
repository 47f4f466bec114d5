"""The grid model, stepped by a polynomial in one backward-Euler step.

A backward-Euler step of a share g of the interval multiplies a mode by y = 1 / (1 + g z), where z is the
mode's rate times the interval. The true change over the whole interval is that step's change times
(1 - exp(-z)) / (1 - y). This is smooth in y, so a short Chebyshev series gives it for every mode at once,
however stiff the network.
"""

from functools import cached_property

import numpy as np
from numpy.polynomial import Chebyshev

from corewise.thermal.cell_map import CellMap
from corewise.thermal.config import Config
from corewise.thermal.floorplan import Floorplan, Values
from corewise.thermal.grid_network import GridNetwork, Resolvent
from corewise.thermal.network import LAYERS
from corewise.thermal.rim import check_fit

# This share needs the fewest terms at this tolerance, which is relative to each step's change.
STEP_SHARE, TOLERANCE = 0.15, 5e-5


class GridSolver:
    """Its state is the grid network's."""

    def __init__(self, floorplan: Floorplan, config: Config) -> None:
        check_fit(floorplan, config)
        self._config, self._blocks = config, len(floorplan)
        size = config.grid_rows, config.grid_cols
        self._network = GridNetwork(config, *size, floorplan.x.extent_m, floorplan.y.extent_m)
        self._map = CellMap(floorplan, *size, config.grid_map_mode)
        self._rate_per_s = 1 / (STEP_SHARE * config.sampling_intvl)

    def state_of(self, nodes_kelvin: Values) -> Values:
        layers, rims = np.split(nodes_kelvin - self._config.ambient, [LAYERS * self._blocks])
        cells = np.array([self._map.cell_kelvin(layer) for layer in layers.reshape(LAYERS, -1)])
        return self._network.join(self._network.waves_of(cells), self._network.rims_of(rims))

    def nodes_kelvin(self, state: Values) -> Values:
        waves, rims = self._network.split(state)
        layers = map(self._map.block_kelvin, self._network.cells_of(waves))
        return self._config.ambient + np.concatenate([*layers, self._network.nodes_of(rims)])

    def cells_kelvin(self, state: Values) -> Values:
        return self._config.ambient + self._network.cells_of(self._network.split(state)[0])[:, ::-1]

    def steady(self, watts: Values) -> Values:
        return self._settle(self._heat(watts))

    def advance(self, state: Values, watts: Values) -> tuple[Values, Values]:
        rises = np.empty(watts.shape)
        for row, row_watts in enumerate(watts):
            state = state + self._change(state, self._heat(row_watts))
            rises[row] = self._map.block_kelvin(self._network.cells_of(self._network.split(state)[0][0]))
        return state, self._config.ambient + rises

    def _heat(self, watts: Values) -> Values:
        heat = np.zeros(len(self._network.joules_per_kelvin))
        self._network.split(heat)[0][0] = self._network.waves_of(self._map.cell_watts(watts))
        return heat

    def _change(self, state: Values, heat: Values) -> Values:
        inertia = self._rate_per_s * self._network.joules_per_kelvin
        offset, scale = self._series.mapparms()
        # Each term of the series is (offset + scale y) applied to the ones before.
        term = self._step(heat + inertia * state) - state
        change: Values = self._series.coef[0] * term
        before, inertia = None, scale * inertia
        for coefficient in self._series.coef[1:]:
            mapped = offset * term + self._step(inertia * term)
            before, term = term, mapped if before is None else 2 * mapped - before
            change += coefficient * term
        return change

    @cached_property
    def _settle(self) -> Resolvent:
        return Resolvent(self._network, 0)

    @cached_property
    def _step(self) -> Resolvent:
        return Resolvent(self._network, self._rate_per_s)

    @cached_property
    def _series(self) -> Chebyshev:
        """Over the values of y that the network has, so that short intervals need few terms."""
        least = min(1 / (1 + self._network.fastest_rate_per_s / self._rate_per_s), 0.999)
        series = Chebyshev.interpolate(
            lambda y: -np.expm1((y - 1) / (y * STEP_SHARE)) / (1 - y), 32, domain=[least, 1]
        )
        return series.trim(TOLERANCE)
