"""HotSpot's .ptrace file: a header of block names, then a row of watts for each interval."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from corewise.errors import InputError
from corewise.settings import unknown
from corewise.thermal.floorplan import Floorplan, Values
from corewise.thermal.text import COMMENT, SEPARATORS_TO_SPACES, fields, is_number, number, numbered_lines

BATCH_NUMBERS = 1 << 16
MOST_WATTS = 1e6


class PowerTrace:
    """Iterating gives batches of rows, with the columns in the floorplan's order. It is read once."""

    def __init__(self, path: Path, floorplan: Floorplan) -> None:
        self.path, self._lines = path, numbered_lines(path)
        for line_number, line in self._lines:
            if names := fields(line, place := f"{path}:{line_number}"):
                break
        else:
            raise InputError(f"{path}: holds no header of block names")
        self.names = names
        self.blocks = _blocks_named(names, floorplan, place)
        """The index in the floorplan of each column."""

    def __iter__(self) -> Iterator[Values]:
        columns, rows = np.argsort(self.blocks), 0
        while lines := list(islice(self._lines, BATCH_NUMBERS // len(self.names))):
            watts = self._parsed(lines)
            rows += len(watts)
            if len(watts):
                yield watts.take(columns, axis=1)
        if not rows:
            raise InputError(f"{self.path}: holds a header and no powers")

    def _parsed(self, lines: list[tuple[int, str]]) -> Values:
        # NumPy holds every row to the width of the first, so a row of zeros goes before them.
        text = "0 " * len(self.names) + "\n" + COMMENT.sub("", "".join([line for _, line in lines]))
        with suppress(ValueError):
            watts = np.loadtxt(text.translate(SEPARATORS_TO_SPACES).split("\n"), comments=None, ndmin=2)
            if 0 <= watts.min() <= watts.max() <= MOST_WATTS:
                return watts[1:]
        # Line by line is slow, but says what is wrong and where.
        rows = (self._row(line, f"{self.path}:{line_number}") for line_number, line in lines)
        return np.array([row for row in rows if row])

    def _row(self, line: str, place: str) -> list[float]:
        words = fields(line, place)
        if words and len(words) != len(self.names):
            raise InputError(f"{place}: the header has {len(self.names)} columns, and this row {len(words)}")
        row = []
        for name, word in zip(self.names, words, strict=False):
            row.append(number(word, f"the power of {name}", place))
            if not 0 <= row[-1] <= MOST_WATTS:
                raise InputError(f"{place}: the power of {name} is {word}, outside 0 to {MOST_WATTS:,.0f} W")
        return row


def _blocks_named(names: list[str], floorplan: Floorplan, place: str) -> list[int]:
    blocks: dict[int, None] = {}
    for name in names:
        block = floorplan.find(name)
        if block is None and is_number(name):
            raise InputError(f"{place}: expected a header of block names, and found the number {name}")
        if block is None:
            raise InputError(f"{place}: {unknown('block', name[:40], floorplan.names)[:300]}")
        if block in blocks:
            raise InputError(f"{place}: {name} has two columns")
        blocks[block] = None
    for index, missing in enumerate(floorplan.blocks):
        if index not in blocks:
            raise InputError(f"{place}: no column for {missing.name}, which is at {missing.place}")
    return list(blocks)
