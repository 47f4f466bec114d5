"""Solving the grid's network. The subscripts are those of `network`, and j is a mix of layers.

Each wave is a problem of four nodes, one a layer, and one change of basis makes all those problems diagonal.
Only the links to the rim join waves. They act at the edges alone, so their heat flows are found first, from a
small dense system (Woodbury's identity). The die is symmetric both ways, so waves that are even or odd about
each centre line make four such systems, which never meet.
"""

import numpy as np

from corewise.thermal.floorplan import Values
from corewise.thermal.grid.network import METAL, GridNetwork
from corewise.thermal.network import LAYERS, RINGS


class Resolvent:
    """Solves (rate C + G) state = heat. A rate of 0 gives the steady state."""

    def __init__(self, network: GridNetwork, rate_per_s: float) -> None:
        self._network = network
        x, y = network.x, network.y
        # Whitened by the links down, and not by the sheets, of which a very thin layer has next to none.
        column = network.vertical + np.diag(rate_per_s * network.cell_joules_per_kelvin)
        whitening = np.linalg.inv(np.linalg.cholesky(column))
        sheets, turn = np.linalg.eigh(whitening * network.sheets @ whitening.T)
        self._mixes = whitening.T @ turn
        self._alone = 1 / (1 + np.multiply.outer(sheets, y.squares[:, None, :, None] + x.squares[:, None, :]))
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
        metal = np.tensordot(self._mixes[METAL, None] * self._mixes[METAL], self._alone, 1)
        resistances = self._rims_at_ports @ self._rims_alone @ self._rims_at_ports.mT
        for axis, ports, across in (x, slice(upright), "ux->vulmy"), (y, slice(upright, None), "vy->vulmx"):
            own = np.einsum(f"lmvuyx,{across}", metal, axis.at_ends**2) + np.diag(1 / axis.links)[..., None]
            # Along one edge, only the same wave of the two layers is coupled.
            by_layer = resistances[:, :, ports, ports].reshape(2, 2, 2, own.shape[-1], 2, -1)
            np.einsum("vulwmw->vulmw", by_layer)[...] += own
        corners = np.einsum("lmvuyx,ux,vy->vulymx", metal, x.at_ends, y.at_ends).reshape(2, 2, upright, level)
        resistances[:, :, :upright, upright:] += corners
        resistances[:, :, upright:, :upright] += corners.mT
        self._port_conductances = np.linalg.inv(resistances)
        # The heat lost at the edges is the product of these two, once the flows are filled in.
        self._by_y, self._by_x = np.empty((LAYERS, 2, 2, y.half, 2)), np.empty((LAYERS, 2, 2, 2, x.half))
        self._by_y[..., 1], self._by_x[..., 0, :] = y.at_ends[:, None], x.at_ends

    def __call__(self, heat: Values) -> Values:
        x, y, metal, state = self._network.x, self._network.y, self._mixes[METAL], np.empty(len(heat))
        wave_heat, rim_heat = self._network.split(heat)
        mixed = (self._mixes.T @ wave_heat.reshape(LAYERS, -1)).reshape(wave_heat.shape)
        mixed *= self._alone
        rims = rim_heat @ self._rims_alone
        edges = (mixed @ x.at_ends[..., None])[..., 0], (y.at_ends[:, None, None] @ mixed)[..., 0, :]
        ports = np.concatenate(
            [(metal @ edge.transpose(1, 2, 0, 3)).reshape(2, 2, -1, 1) for edge in edges], 2
        )
        flows = self._port_conductances @ (ports - self._rims_at_ports @ rims[..., None])
        upright, level = flows[:, :, : 2 * y.half], flows[:, :, 2 * y.half :]
        self._by_y[..., 0] = (metal.T @ upright.reshape(2, 2, 2, -1)).transpose(2, 0, 1, 3)
        self._by_x[..., 1, :] = (metal.T @ level.reshape(2, 2, 2, -1)).transpose(2, 0, 1, 3)
        lost = self._by_y @ self._by_x
        lost *= self._alone
        mixed -= lost
        waves, new_rims = self._network.split(state)
        np.matmul(self._mixes, mixed.reshape(LAYERS, -1), out=waves.reshape(LAYERS, -1))
        new_rims[:] = rims + (flows.mT @ self._rims_at_ports)[:, :, 0] @ self._rims_alone
        return state
