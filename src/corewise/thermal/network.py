"""HotSpot's block model: C dT/dt = P - G (T - ambient).

Each of n blocks has a node in the die, the interface, the spreader and the sink. Twelve rim nodes follow
those 4n, in three rings of west, east, north and south. Power enters the first n nodes.
"""

from functools import cached_property

import numpy as np

from corewise.errors import InputError
from corewise.thermal.floorplan import TOUCHING_M, Floorplan, Spans, Values
from corewise.thermal.modes import Modes
from corewise.thermal.package import Package
from corewise.thermal.rim import Rim, check_fit

LAYERS, SIDES, RINGS = 4, 4, 3
MOST_NETWORK_BLOCKS = 1024
# Past this ratio of the fastest rate to the slowest, rounding spoils the slow modes.
MOST_STIFFNESS = 1e12


class Network:
    def __init__(self, floorplan: Floorplan, package: Package) -> None:
        check_network(floorplan, package)
        self.floorplan, self.package = floorplan, package
        nodes = LAYERS * len(floorplan) + SIDES * RINGS
        self.watts_per_kelvin: Values = np.zeros((nodes, nodes))
        self.joules_per_kelvin: Values = np.zeros(nodes)
        self._in_layer = np.arange(LAYERS * len(floorplan)).reshape(LAYERS, -1)
        self._add_layers()
        self._add_rims()

    @cached_property
    def modes(self) -> Modes:
        scale = self.joules_per_kelvin**-0.5
        rates_per_s, vectors = np.linalg.eigh(self.watts_per_kelvin * np.outer(scale, scale))
        if not rates_per_s[0] * MOST_STIFFNESS > rates_per_s[-1]:
            raise InputError(
                f"the package's time constants differ by a factor of more than {MOST_STIFFNESS:g},"
                " the block model's limit; is a layer far too thin?"
            )
        shapes = vectors * scale[:, None]
        in_die = shapes[: len(self.floorplan)]
        return Modes(rates_per_s, shapes, drives=in_die, at_blocks=in_die)

    def amounts(self, kelvin: Values) -> Values:
        """How much of each mode there is in a temperature for every node."""
        amounts: Values = (self.joules_per_kelvin * (kelvin - self.package.ambient)) @ self.modes.shapes
        return amounts

    def steady_kelvin(self, watts: Values) -> Values:
        """Every node's temperature under a constant power in each block."""
        heat = np.zeros(len(self.joules_per_kelvin))
        heat[: len(self.floorplan)] = watts
        kelvin: Values = self.package.ambient + np.linalg.solve(self.watts_per_kelvin, heat)
        return kelvin

    def _add_layers(self) -> None:
        plan, count = self.floorplan, len(self.floorplan)
        squares = _contacts(plan.x, plan.y) + _contacts(plan.y, plan.x)
        sideways = np.diag(squares.sum(axis=0)) - squares
        for depth, (layer, nodes) in enumerate(zip(self.package.layers, self._in_layer, strict=True)):
            run = slice(nodes[0], nodes[0] + count)
            self.joules_per_kelvin[run] = layer.joules_per_kelvin_m2 * plan.areas_m2
            if depth > 0 or not self.package.block_omit_lateral:
                self.watts_per_kelvin[run, run] += layer.sheet_watts_per_kelvin * sideways
            down = layer.down_watts_per_kelvin_m2 * plan.areas_m2
            self.watts_per_kelvin[nodes, nodes] += down
            if depth < LAYERS - 1:
                self.watts_per_kelvin[nodes + count, nodes + count] += down
                self.watts_per_kelvin[nodes, nodes + count] = -down
                self.watts_per_kelvin[nodes + count, nodes] = -down

    def _add_rims(self) -> None:
        x, y = self.floorplan.x, self.floorplan.y
        west, east = (x.start_m, y, x), (x.extent_m - x.end_m, y, x)
        north, south = (y.extent_m - y.end_m, x, y), (y.start_m, x, y)
        for side, (distance_m, along, across) in enumerate([west, east, north, south]):
            rim, on_edge = Rim(self.package, along.extent_m, across.extent_m), distance_m < TOUCHING_M
            first = self._in_layer.size + side
            rings = slice(first, None, SIDES)
            self.watts_per_kelvin[rings, rings] += rim.watts_per_kelvin
            self.joules_per_kelvin[rings] = rim.joules_per_kelvin
            for ring, links in enumerate(rim.links((along.size_m / across.size_m)[on_edge])):
                blocks, node = self._in_layer[2 + ring, on_edge], first + ring * SIDES
                self.watts_per_kelvin[blocks, blocks] += links
                self.watts_per_kelvin[node, node] += links.sum()
                self.watts_per_kelvin[blocks, node] = self.watts_per_kelvin[node, blocks] = -links


def check_network(floorplan: Floorplan, package: Package) -> None:
    check_fit(floorplan, package)
    if len(floorplan) > MOST_NETWORK_BLOCKS:
        raise InputError(
            f"{floorplan.blocks[MOST_NETWORK_BLOCKS].place}: the block model takes at most"
            f" {MOST_NETWORK_BLOCKS:,} blocks; the grid model takes more"
        )


def _contacts(across: Spans, along: Spans) -> Values:
    """For each two blocks that abut across one axis, their shared edge over the distance between centres."""
    shared_m = along.shared_m(along)
    abut = (abs(np.subtract.outer(across.end_m, across.start_m)) < TOUCHING_M) & (shared_m > TOUCHING_M)
    squares: Values = abut * shared_m * 2 / np.add.outer(across.size_m, across.size_m)
    return squares + squares.T


def node_names(floorplan: Floorplan) -> list[str]:
    """As in HotSpot's steady and init files."""
    layers = [prefix + name for prefix in ("", "iface_", "hsp_", "hsink_") for name in floorplan.names]
    return layers + [f"inode_{index}" for index in range(SIDES * RINGS)]
