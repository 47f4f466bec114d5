"""Between a floorplan's blocks and the cells of a grid over it. Row 0 is at the bottom."""

import numpy as np

from corewise.thermal.floorplan import Floorplan, Spans, Values

# A block does not touch a cell that it enters by less than this share, as in HotSpot.
_GRAZE = 1e-6


class _Cover:
    """How the blocks lie over the cells along one axis."""

    def __init__(self, blocks: Spans, cells: int, centres_only: bool) -> None:
        cell_m, index = blocks.extent_m / cells, np.arange(cells)
        shared_m = blocks.shared_m(
            Spans(np.arange(cells, dtype=float) * cell_m, np.full(cells, cell_m))
        ).clip(0)
        self.of_cell, self.of_block = shared_m / cell_m, shared_m / blocks.size_m[:, None]
        first = np.floor(blocks.start_m / cell_m + _GRAZE).astype(int)
        end = np.ceil(blocks.end_m / cell_m - _GRAZE).astype(int)
        if centres_only:
            first, end = (first + end - 1) // 2, (first + end) // 2 + 1
        self.runs = list(map(slice, first, end, strict=True))
        self.mean = ((first[:, None] <= index) & (index < end[:, None])) / (end - first)[:, None]


class CellMap:
    def __init__(self, floorplan: Floorplan, rows: int, columns: int, mode: str) -> None:
        self._y = _Cover(floorplan.y, rows, mode == "center")
        self._x = _Cover(floorplan.x, columns, mode == "center")
        self._extreme = {"min": np.min, "max": np.max}.get(mode)
        self.is_linear = self._extreme is None
        self._areas_m2 = floorplan.areas_m2

    def cell_watts(self, block_watts: Values) -> Values:
        watts: Values = (self._y.of_block.T * block_watts) @ self._x.of_block
        return watts

    def cell_kelvin(self, block_kelvin: Values) -> Values:
        """What no block covers gets the mean of the layer."""
        mean = np.average(block_kelvin, weights=self._areas_m2)
        kelvin: Values = mean + (self._y.of_cell.T * (block_kelvin - mean)) @ self._x.of_cell
        return kelvin

    def block_kelvin(self, cell_kelvin: Values) -> Values:
        if self._extreme:
            patches = zip(self._y.runs, self._x.runs, strict=True)
            return np.array([self._extreme(cell_kelvin[patch]) for patch in patches])
        kelvin: Values = ((self._y.mean @ cell_kelvin) * self._x.mean).sum(axis=1)
        return kelvin
