"""HotSpot's .ptrace file: a header of block names, then a row of watts for each interval."""

from collections.abc import Iterator
from contextlib import suppress
from io import StringIO
from itertools import chain
from pathlib import Path

import numpy as np

from corewise.errors import InputError
from corewise.settings import unknown
from corewise.thermal.floorplan import Floorplan, Values
from corewise.thermal.text import COMMENT, SEPARATORS_TO_SPACES, fields, is_number, number, passages

MOST_WATTS = 1e6


class PowerTrace:
    """Iterating gives batches of rows, with the columns in the floorplan's order. It is read once."""

    def __init__(self, path: str | Path, floorplan: Floorplan) -> None:
        self.path, self._passages = path, passages(path)
        self.names, place = self._header()
        self.blocks = _blocks_named(self.names, floorplan, place)
        """The index in the floorplan of each column."""

    def __iter__(self) -> Iterator[Values]:
        columns, rows = np.argsort(self.blocks), 0
        for first, text in self._passages:
            watts = self._parsed(first, text)
            rows += len(watts)
            if len(watts):
                yield watts.take(columns, axis=1)
        if not rows:
            raise InputError(f"{self.path}: holds a header and no powers")

    def _header(self) -> tuple[list[str], str]:
        for first, text in self._passages:
            lines = StringIO(text)
            for line_number, line in enumerate(lines, first):
                if names := fields(line, place := f"{self.path}:{line_number}"):
                    self._passages = chain([(line_number + 1, lines.read())], self._passages)
                    return names, place
        raise InputError(f"{self.path}: holds no header of block names")

    def _parsed(self, first: int, text: str) -> Values:
        # NumPy holds every row to the width of the first, so a row of zeros goes before them.
        plain = "0 " * len(self.names) + "\n" + COMMENT.sub("", text).translate(SEPARATORS_TO_SPACES)
        with suppress(ValueError):
            watts = np.loadtxt(plain.split("\n"), comments=None, ndmin=2)
            if 0 <= watts.min() <= watts.max() <= MOST_WATTS:
                return watts[1:]
        # Line by line is slow, but says what is wrong and where.
        lines = enumerate(text.split("\n"), first)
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
