"""The grid model, stepped by a polynomial in one backward-Euler step or, on a long trace, through its modes.

A backward-Euler step of a share g of the interval multiplies a mode by y = 1 / (1 + g z), where z is the
mode's rate times the interval. The true change over the whole interval is that step's change times
(1 - exp(-z)) / (1 - y). This is smooth in y, so a short Chebyshev series gives it for every mode at once,
however stiff the network.
"""

from functools import cached_property

import numpy as np
from numpy.polynomial import Chebyshev

from corewise.thermal.config import Config
from corewise.thermal.floorplan import Floorplan, Values
from corewise.thermal.grid.cell_map import CellMap
from corewise.thermal.grid.modes import grid_modes, response_rates_per_s
from corewise.thermal.grid.network import GridNetwork
from corewise.thermal.grid.resolvent import Resolvent
from corewise.thermal.modes import Modes
from corewise.thermal.network import LAYERS
from corewise.thermal.rim import check_fit

# This share needs the fewest terms at this tolerance, which is relative to each step's change.
STEP_SHARE, TOLERANCE = 0.15, 5e-5
# Going into the modes and out again costs about as much as stepping this many rows.
FEWEST_ROWS = 16
# Of the responses from which modes are found. At this size, finding them takes about half a gigabyte.
MOST_ITEMS = 1 << 25


class GridSolver:
    """Its state is the grid network's."""

    def __init__(self, floorplan: Floorplan, config: Config) -> None:
        check_fit(floorplan, config)
        self._config, self._blocks = config, len(floorplan)
        size = config.grid_rows, config.grid_cols
        self._network = GridNetwork(config, *size, floorplan.x.extent_m, floorplan.y.extent_m)
        self._map = CellMap(floorplan, *size, config.grid_map_mode)
        self._rate_per_s = 1 / (STEP_SHARE * config.sampling_intvl)
        self._modes: Modes | None = None
        self._rows_stepped = 0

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
        if modes := self._modes_for(state, len(watts)):
            amounts, rises = modes.advance(self._amounts(modes, state), watts, self._config.sampling_intvl)
            return modes.shapes @ amounts, self._config.ambient + rises
        rises = np.empty(watts.shape)
        for row, row_watts in enumerate(watts):
            state = state + self._change(state, self._heat(row_watts))
            rises[row] = self._block_rises(state)
        return state, self._config.ambient + rises

    def _modes_for(self, state: Values, rows: int) -> Modes | None:
        """They are found once stepping row by row would have cost about as much as finding them."""
        if rows < FEWEST_ROWS or not self._map.is_linear:
            return None
        if (modes := self._modes) and np.allclose(modes.shapes @ self._amounts(modes, state), state, 0, 1e-5):
            return modes
        self._rows_stepped += rows
        rates_per_s = response_rates_per_s(self._network, self._config.sampling_intvl)
        responses = len(rates_per_s) * self._blocks
        if self._rows_stepped < responses + (responses / 20) ** 2 or responses * len(state) > MOST_ITEMS:
            return None
        heats = np.array([*map(self._heat, np.eye(self._blocks))])
        self._modes = grid_modes(self._network, rates_per_s, heats, state, self._block_rises)
        self._rows_stepped = 0
        return self._modes

    def _amounts(self, modes: Modes, state: Values) -> Values:
        return (self._network.joules_per_kelvin * state) @ modes.shapes

    def _block_rises(self, state: Values) -> Values:
        return self._map.block_kelvin(self._network.cells_of(self._network.split(state)[0][0]))

    def _heat(self, watts: Values) -> Values:
        heat = np.zeros(len(self._network.joules_per_kelvin))
        self._network.split(heat)[0][0] = self._network.waves_of(self._map.cell_watts(watts))
        return heat

    def _change(self, state: Values, heat: Values) -> Values:
        inertia = self._rate_per_s * self._network.joules_per_kelvin
        (offset, scale), (first, *later) = self._series.mapparms(), map(float, self._series.coef)
        term = self._step(heat + inertia * state) - state
        change: Values = first * term
        # Each term of the series is twice (offset + scale y) applied to the last, less the one before that.
        before, inertia = None, 2 * scale * inertia
        for coefficient in later:
            mapped = self._step(inertia * term)
            mapped += 2 * offset * term
            mapped -= mapped / 2 if before is None else before
            before, term = term, mapped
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
