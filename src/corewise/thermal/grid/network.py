"""The grid model's network, in a basis of cosine waves.

A uniform layer with insulated edges passes no heat from one wave to another. Only the links to the rim do.

In the subscripts below, v and u are the parities up and across, y and x the waves of that parity, and l and
m layers. A state is the waves' rises over ambient, [l, v, u, y, x], and then the rims', [v, u, node].
"""

import numpy as np

from corewise.thermal.floorplan import Values
from corewise.thermal.network import LAYERS, RINGS
from corewise.thermal.package import Package
from corewise.thermal.rim import Rim

METAL = slice(2, 4)
# Sums and differences of two opposite sides are the even and odd parts of a rim.
_MIRROR = np.array([[1, 1], [1, -1]]) / np.sqrt(2)


class Axis:
    """One direction of the grid, with the two rims at its ends."""

    def __init__(
        self, package: Package, cells: int, extent_m: float, other_cells: int, other_m: float
    ) -> None:
        self.half = (cells + 1) // 2
        # An odd count leaves the odd waves one short, so a wave of no height fills the place.
        number = 2 * np.arange(self.half) + np.arange(2)[:, None]
        height = np.sqrt(np.where(number, 2, 1) / cells) * (number < cells)
        angle = np.pi * number / cells
        self.waves: Values = height[..., None] * np.cos(angle[..., None] * (np.arange(cells) + 0.5))
        self.at_ends: Values = np.sqrt(2) * self.waves[..., 0]
        aspect = (other_m / other_cells) / (extent_m / cells)
        self.squares: Values = aspect * 4 * np.sin(angle / 2) ** 2
        self.rim = Rim(package, other_m, extent_m)
        self.links: Values = self.rim.links(np.full(other_cells, aspect))[:, 0]


class GridNetwork:
    def __init__(self, package: Package, rows: int, columns: int, width_m: float, height_m: float) -> None:
        self.x = Axis(package, columns, width_m, rows, height_m)
        self.y = Axis(package, rows, height_m, columns, width_m)
        self._shape = LAYERS, 2, 2, self.y.half, self.x.half
        cell_m2 = width_m * height_m / (rows * columns)
        self.sheets, downs, capacities = np.array(package.layers).T
        drops = np.eye(LAYERS) - np.eye(LAYERS, k=1)
        self.vertical: Values = drops.T @ np.diag(downs * cell_m2) @ drops
        self.cell_joules_per_kelvin: Values = capacities * cell_m2
        self.sink_rate_per_s = float(downs[-1] / capacities.sum())
        """That at which a package of one temperature would cool. No mode is much slower."""
        self.joules_per_kelvin = self.join(
            np.broadcast_to(self.cell_joules_per_kelvin[:, None, None, None, None], self._shape),
            np.tile(np.concatenate([self.x.rim.joules_per_kelvin, self.y.rim.joules_per_kelvin]), 4),
        )

    @property
    def fastest_rate_per_s(self) -> float:
        """No mode decays faster than twice any node's conductance over its capacity (Gershgorin)."""
        cells = np.diag(self.vertical) + self.sheets * (self.x.squares.max() + self.y.squares.max())
        cells[METAL] += 2 * (self.x.links + self.y.links)
        rates = [cells / self.cell_joules_per_kelvin]
        for axis, other in (self.x, self.y), (self.y, self.x):
            links = np.append(axis.links * other.waves.shape[-1], 0)
            rates.append((np.diag(axis.rim.watts_per_kelvin) + links) / axis.rim.joules_per_kelvin)
        return 2 * float(np.concatenate(rates).max())

    def join(self, waves: Values, rims: Values) -> Values:
        return np.concatenate([waves.ravel(), rims.ravel()])

    def split(self, state: Values) -> tuple[Values, Values]:
        return state[: -8 * RINGS].reshape(self._shape), state[-8 * RINGS :].reshape(2, 2, 2 * RINGS)

    def waves_of(self, cells: Values) -> Values:
        """From [..., row, column], with row 0 at the bottom, to [..., v, u, y, x]."""
        waves: Values = self.y.waves[:, None] @ cells[..., None, None, :, :] @ self.x.waves.mT
        return waves

    def cells_of(self, waves: Values) -> Values:
        cells: Values = (self.y.waves.mT @ (waves @ self.x.waves).sum(axis=-3)).sum(axis=-3)
        return cells

    def rims_of(self, nodes: Values) -> Values:
        """From the twelve nodes in the block model's order. A rim is uniform, so even along its length."""
        west, east, north, south = nodes.reshape(RINGS, -1).T
        rims = np.zeros((2, 2, 2 * RINGS))
        rims[0, :, :RINGS], rims[:, 0, RINGS:] = _MIRROR @ [west, east], _MIRROR @ [south, north]
        return rims

    def nodes_of(self, rims: Values) -> Values:
        (west, east), (south, north) = _MIRROR @ rims[0, :, :RINGS], _MIRROR @ rims[:, 0, RINGS:]
        return np.column_stack([west, east, north, south]).ravel()
