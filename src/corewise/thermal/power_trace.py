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
from corewise.thermal.text import COMMENT, cells, is_number, number, passages

MOST_WATTS = 1e6


class PowerTrace:
    """Iterating gives batches of rows, with the columns in the floorplan's order. It is read once."""

    def __init__(self, path: str | Path, floorplan: Floorplan) -> None:
        self.path, self._passages = path, passages(path)
        self._headings, place = self._header()
        self.names = [heading for heading in self._headings if heading]
        self.blocks = _blocks_named(self.names, floorplan, place)
        """The index in the floorplan of each column."""

    def __iter__(self) -> Iterator[Values]:
        named = np.flatnonzero([bool(heading) for heading in self._headings])
        columns, rows = named[np.argsort(self.blocks)], 0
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
                if headings := cells(line, place := f"{self.path}:{line_number}"):
                    self._passages = chain([(line_number + 1, lines.read())], self._passages)
                    return headings, place
        raise InputError(f"{self.path}: holds no header of block names")

    def _parsed(self, first: int, text: str) -> Values:
        with suppress(ValueError):
            return self._plain_rows(COMMENT.sub("", text) if "#" in text else text)
        # Line by line is slow, but takes mixed separators, and says what is wrong and where.
        lines = enumerate(text.split("\n"), first)
        rows = (self._row(line, f"{self.path}:{line_number}") for line_number, line in lines)
        return np.array([row for row in rows if row])

    def _plain_rows(self, text: str) -> Values:
        """Told the separator, NumPy fails on an empty cell or a decimal comma."""
        separator = ";" if ";" in text else "," if "," in text else None
        lines = text.splitlines(keepends=True)
        if separator and (f"{separator}\n" in text or " " in text):
            lines = [line.rstrip(",; \n") + "\n" for line in lines]
        # A column with no name is read as the length of its cells, which must be 0.
        unnamed = [column for column, heading in enumerate(self._headings) if not heading]
        watts = np.loadtxt(
            # NumPy holds every row to the width of the first, so a row of zeros goes before them.
            [(separator or " ").join("0" * len(self._headings)), *lines],
            delimiter=separator,
            converters=dict.fromkeys(unnamed, len),
            quotechar='"',
            comments=None,
            ndmin=2,
        )
        if watts[1:, unnamed].any() or not 0 <= watts.min() <= watts.max() <= MOST_WATTS:
            raise ValueError
        return watts[1:]

    def _row(self, line: str, place: str) -> list[float]:
        words, width = cells(line, place), len(self._headings)
        row = [_watts(word, name, place) for name, word in zip(self._headings, words, strict=False)]
        if words and len(words) != width:
            raise InputError(f"{place}: the header has {width} columns, and this row {len(words)}")
        return row


def _watts(word: str, name: str, place: str) -> float:
    if not name:
        if word:
            raise InputError(f"{place}: {word[:40]!r} is in a column that has no name")
        return 0
    if not word:
        raise InputError(f"{place}: the cell for {name} is empty; write 0 for no power")
    watts = number(word, f"the power of {name}", place)
    if not 0 <= watts <= MOST_WATTS:
        raise InputError(f"{place}: the power of {name} is {word}, outside 0 to {MOST_WATTS:,.0f} W")
    return watts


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
