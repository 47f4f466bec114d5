"""A die as named rectangles, and HotSpot's .flp file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from corewise.errors import InputError
from corewise.thermal.text import is_number, number, records

Values = NDArray[np.float64]

MOST_BLOCKS = 4096
# Edges closer than this touch, as in HotSpot.
TOUCHING_M = 1e-6
# Floorplans are written to the micrometre, so neighbours may overlap or miss by this much.
ROUNDING_M = 2.5e-6
SLIVER_M = 10e-6
LARGEST_DIE_M = 0.5
_COLUMNS = ("width", "height", "left x", "bottom y")


@dataclass(frozen=True)
class Block:
    name: str
    width_m: float
    height_m: float
    left_m: float
    bottom_m: float
    place: str = "floorplan"
    """Where it was written, for messages."""


class Spans(NamedTuple):
    """Where each block lies along one axis, from the die's edge."""

    start_m: Values
    size_m: Values

    @property
    def end_m(self) -> Values:
        return self.start_m + self.size_m

    @property
    def extent_m(self) -> float:
        return float(self.end_m.max())

    def shared_m(self, other: Spans) -> Values:
        """The length that each of these has in common with each of `other`. A gap is negative."""
        shared: Values = np.minimum.outer(self.end_m, other.end_m)
        return shared - np.maximum.outer(self.start_m, other.start_m)


class Floorplan:
    """Blocks that do not overlap. The die is their bounding box, and its lower left corner the origin."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self.blocks = tuple(blocks)
        self.names = [block.name for block in self.blocks]
        self._indices: dict[str, int] = {}
        if not 0 < len(self) <= MOST_BLOCKS:
            raise InputError(f"a floorplan has 1 to {MOST_BLOCKS:,} blocks, not {len(self):,}")
        for index, block in enumerate(self.blocks):
            _check_size(block)
            if self._indices.setdefault(block.name.casefold(), index) != index:
                raise InputError(f"{block.place}: a second block is named {block.name!r}")
        width, height, left, bottom = np.array(
            [(block.width_m, block.height_m, block.left_m, block.bottom_m) for block in self.blocks], float
        ).T
        self.x, self.y = Spans(left - left.min(), width), Spans(bottom - bottom.min(), height)
        self.areas_m2: Values = width * height
        self._refuse_overlaps()

    @classmethod
    def mesh(cls, columns: int, rows: int, side_m: float = 0.003) -> Self:
        """Square blocks named core0, core1 and so on, row by row from the lower left."""
        return cls(
            Block(f"core{row * columns + column}", side_m, side_m, column * side_m, row * side_m)
            for row in range(rows)
            for column in range(columns)
        )

    def __len__(self) -> int:
        return len(self.blocks)

    def find(self, name: str) -> int | None:
        """The index of a block, whatever the case of its letters."""
        return self._indices.get(name.casefold())

    def near_misses(self) -> Iterator[str]:
        """A message for each two blocks that were probably meant to touch, and do not."""
        for across, along in (self.x, self.y), (self.y, self.x):
            miss_m = abs(np.subtract.outer(across.start_m, across.end_m))
            near = (miss_m >= TOUCHING_M) & (miss_m < SLIVER_M) & (along.shared_m(along) > SLIVER_M)
            for one, other in np.argwhere(near & ~np.eye(len(self), dtype=bool)):
                yield (
                    f"{self.blocks[one].place}: the edges of {self.names[one]} and {self.names[other]} miss"
                    f" by {miss_m[one, other] * 1e6:.2g} um, so the block model passes no heat between them"
                )

    def _refuse_overlaps(self) -> None:
        # A block at a time, since a table of every pair would take half a gigabyte at the limit.
        for later, block in enumerate(self.blocks):
            across, up = (axis.shared_m(Spans(*(part[later] for part in axis))) for axis in (self.x, self.y))
            for earlier in np.flatnonzero(np.minimum(across, up)[:later] > ROUNDING_M):
                raise InputError(
                    f"{block.place}: {block.name} overlaps {self.names[earlier]} by"
                    f" {across[earlier] * 1e3:.4g} x {up[earlier] * 1e3:.4g} mm"
                )


def _check_size(block: Block) -> None:
    sizes = block.width_m, block.height_m
    if not all(size > TOUCHING_M for size in sizes):
        raise InputError(
            f"{block.place}: {block.name} measures {sizes[0]:g} x {sizes[1]:g} m;"
            f" the columns are name, {', '.join(_COLUMNS)}"
        )
    for what, metres in zip(_COLUMNS, (*sizes, block.left_m, block.bottom_m), strict=True):
        if not abs(metres) < LARGEST_DIE_M:
            raise InputError(
                f"{block.place}: the {what} of {block.name} is {metres:g} m; write metres, not millimetres"
            )


def read_floorplan(path: str | Path) -> Floorplan:
    blocks = []
    for place, (name, *values) in records(path):
        if len(values) == 2 and not is_number(values[0]) and is_number(values[1]):
            continue  # The density of wires between two blocks, which only HotFloorplan uses.
        # Two more columns give a block's own material, which HotSpot too ignores outside 3-D stacks.
        if len(values) not in (4, 6):
            raise InputError(
                f"{place}: expected 5 columns (name, {', '.join(_COLUMNS)}), and found {len(values) + 1}"
            )
        width, height, left, bottom = (
            number(value, f"the {what} of {name}", place)
            for what, value in zip(_COLUMNS, values, strict=False)
        )
        blocks.append(Block(name, width, height, left, bottom, place))
        if len(blocks) > MOST_BLOCKS:
            raise InputError(f"{place}: a floorplan has at most {MOST_BLOCKS:,} blocks")
    if not blocks:
        raise InputError(f"{path}: holds no blocks")
    return Floorplan(blocks)
