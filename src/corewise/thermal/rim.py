"""The metal that overhangs one side of the die, as three nodes."""

import numpy as np

from corewise.errors import InputError
from corewise.thermal.floorplan import TOUCHING_M, Floorplan, Values
from corewise.thermal.package import Package


class Rim:
    """The spreader beyond the die, the sink under that, and the sink beyond the spreader: three trapezia."""

    def __init__(self, package: Package, edge_m: float, across_m: float) -> None:
        """The die measures `edge_m` along this side and `across_m` at right angles to it."""
        *_, spreader, sink = package.layers
        spreader_m, sink_m = package.s_spreader, package.s_sink
        overhang_m = spreader_m - across_m
        inner_m2, outer_m2 = (spreader_m + edge_m) * overhang_m / 4, (sink_m**2 - spreader_m**2) / 4
        down = spreader.down_watts_per_kelvin_m2 * inner_m2
        outward = sink.sheet_watts_per_kelvin / (
            overhang_m / (3 * spreader_m + edge_m) + (sink_m - spreader_m) / (sink_m + 3 * spreader_m)
        )
        sink_m2 = np.array([0, inner_m2, outer_m2])
        self.watts_per_kelvin: Values = np.diag(sink.down_watts_per_kelvin_m2 * sink_m2) + np.array(
            [[down, -down, 0], [-down, down + outward, -outward], [0, -outward, outward]]
        )
        self.joules_per_kelvin: Values = sink.joules_per_kelvin_m2 * sink_m2
        self.joules_per_kelvin[0] = spreader.joules_per_kelvin_m2 * inner_m2
        self._sheets = np.array([spreader.sheet_watts_per_kelvin, sink.sheet_watts_per_kelvin])
        self._squares_to_middle = overhang_m / (spreader_m + 3 * edge_m)

    def links(self, aspects: Values) -> Values:
        """W/K from the blocks on this side to the first two nodes: a row for each, spreader and sink.

        A block's aspect is its length along the edge over its depth.
        """
        return np.outer(self._sheets, 2 * aspects / (1 + self._squares_to_middle * 2 * aspects.sum()))


def check_fit(floorplan: Floorplan, package: Package) -> None:
    """Refuse a die that leaves the rim no area."""
    reach_m = np.maximum(floorplan.x.end_m, floorplan.y.end_m)
    if reach_m.max() > package.s_spreader - TOUCHING_M:
        block = floorplan.blocks[reach_m.argmax()]
        raise InputError(
            f"{block.place}: {block.name} makes the die {reach_m.max():g} m across,"
            f" and s_spreader ({package.s_spreader:g} m) must exceed that; are both in metres?"
        )
