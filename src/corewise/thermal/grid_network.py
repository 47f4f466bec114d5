"""The grid model's network, in a basis of cosine waves.

A uniform layer with insulated edges passes no heat from one wave to another, so each wave is a problem of
four nodes, one a layer. Only the links to the rim join waves. They act at the edges alone, so their heat
flows are found first, from a small dense system (Woodbury's identity). The die is symmetric both ways, so
waves that are even or odd about each centre line make four such systems, which never meet.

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


class Resolvent:
    """Solves (rate C + G) state = heat. A rate of 0 gives the steady state."""

    def __init__(self, network: GridNetwork, rate_per_s: float) -> None:
        self._network = network
        x, y = network.x, network.y
        squares = y.squares[:, None, :, None] + x.squares[:, None, :]
        alone = np.linalg.inv(
            network.vertical
            + np.diag(rate_per_s * network.cell_joules_per_kelvin)
            + squares[..., None, None] * np.diag(network.sheets)
        )
        self._alone = np.ascontiguousarray(np.moveaxis(alone, (-2, -1), (0, 1)))
        rims = np.zeros((2 * RINGS, 2 * RINGS))
        for axis, nodes in (x, slice(RINGS)), (y, slice(RINGS, None)):
            rims[nodes, nodes] = axis.rim.watts_per_kelvin + np.diag(rate_per_s * axis.rim.joules_per_kelvin)
        self._rims_alone = np.linalg.inv(rims)

        # A port is a wave along an edge in a metal layer: [l, y] on the west and east, then [l, x].
        upright, level = 2 * y.half, 2 * x.half
        self._rims_at_ports = np.zeros((2, 2, upright + level, 2 * RINGS))
        for layer in range(2):
            self._rims_at_ports[0, :, layer * y.half, layer] = y.waves[0, 0].sum()
            self._rims_at_ports[:, 0, upright + layer * x.half, RINGS + layer] = x.waves[0, 0].sum()
        metal = self._alone[METAL, METAL]
        sides = np.einsum("lmvuyx,ux->vulym", metal, x.at_ends**2)[..., None] * np.eye(y.half)[:, None]
        ends = np.einsum("lmvuyx,vy->vulxm", metal, y.at_ends**2)[..., None] * np.eye(x.half)[:, None]
        corners = np.einsum("lmvuyx,ux,vy->vulymx", metal, x.at_ends, y.at_ends).reshape(2, 2, upright, level)
        resistances = np.block(
            [[sides.reshape(2, 2, upright, upright), corners], [corners.mT, ends.reshape(2, 2, level, level)]]
        )
        resistances += np.diag(1 / np.concatenate([x.links.repeat(y.half), y.links.repeat(x.half)]))
        resistances += self._rims_at_ports @ self._rims_alone @ self._rims_at_ports.mT
        self._port_conductances = np.linalg.inv(resistances)

    def __call__(self, heat: Values) -> Values:
        x, y = self._network.x, self._network.y
        wave_heat, rim_heat = self._network.split(heat)
        waves, rims = np.einsum("lm...,m...->l...", self._alone, wave_heat), rim_heat @ self._rims_alone
        edges = [
            np.einsum("lvuyx,ux->vuly", waves[METAL], x.at_ends).reshape(2, 2, -1, 1),
            np.einsum("lvuyx,vy->vulx", waves[METAL], y.at_ends).reshape(2, 2, -1, 1),
        ]
        flows = self._port_conductances @ (np.concatenate(edges, 2) - self._rims_at_ports @ rims[..., None])
        lost = np.einsum("vuly,ux->lvuyx", flows[:, :, : 2 * y.half].reshape(2, 2, 2, -1), x.at_ends)
        lost += np.einsum("vulx,vy->lvuyx", flows[:, :, 2 * y.half :].reshape(2, 2, 2, -1), y.at_ends)
        waves -= np.einsum("lm...,m...->l...", self._alone[:, METAL], lost)
        rims += (flows.mT @ self._rims_at_ports)[:, :, 0] @ self._rims_alone
        return self._network.join(waves, rims)
