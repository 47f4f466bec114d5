"""Tasks from a CSV file: a row each, with the columns arrival_s, work_s and watts."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from corewise.errors import InputError
from corewise.thermal.simulator.tasks import MOST_STREAM_TASKS, Stream
from corewise.thermal.text import number, numbered_lines

# Each column's least and greatest value.
COLUMNS = {"arrival_s": (0, 1e10), "work_s": (1e-6, 1e6), "watts": (0, 100)}
# A comment needs its space, because a name or a spreadsheet's error may start with # too.
_SAYS_NOTHING = re.compile(r'[\s,;"]*$|\s*#+\s')
_TOTALS = {"total", "totals", "subtotal", "grand total"}


def read_tasks(path: Path) -> Stream:
    """Other columns are ignored, and the rows may be in any order. The clock starts at the first arrival."""
    tasks = np.fromiter(islice(_tasks(path), MOST_STREAM_TASKS + 1), (float, len(COLUMNS)))
    if not len(tasks):
        raise InputError(f"{path}: holds no tasks under a heading with {', '.join(COLUMNS)}")
    if len(tasks) > MOST_STREAM_TASKS:
        raise InputError(f"{path}: is past the limit of {MOST_STREAM_TASKS:,} tasks")
    arrival_s, work_s, watts = tasks[tasks[:, 0].argsort(kind="stable")].T.copy()
    return Stream((arrival_s - arrival_s[0]).round(6), work_s, watts, np.zeros(len(tasks), np.int32))


def _tasks(path: Path) -> Iterator[list[float]]:
    rows = _rows(path)
    for place, heading in islice(rows, 1):
        names = [re.sub(r"\W+", "_", name.casefold()).strip("_") for name in heading]
        positions = {column: _position(names, column, place) for column in COLUMNS}
        least_width = max(positions.values()) + 1
        for place, row in rows:
            if len(row) < least_width or "".join(row[len(names) :]).strip():
                raise InputError(f"{place}: expected {len(names)} columns, and found {len(row)}")
            if row[0].casefold().strip(" :") in _TOTALS:
                raise InputError(f"{place}: {row[0]!r} looks like a sum, not a task; remove or rename it")
            yield [_value(row[position], column, place) for column, position in positions.items()]


def _rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each row that says something, with its place. The heading settles the separator."""
    lines = ("\n" if _SAYS_NOTHING.match(line) else line for _, line in numbered_lines(path))
    skipped, heading = next(((count, line) for count, line in enumerate(lines) if _is_wide(line)), (0, ""))
    reader = csv.reader(
        chain([heading], lines), delimiter=max(",;\t", key=heading.count), skipinitialspace=True, strict=True
    )
    try:
        for row in filter(None, reader):
            yield f"{path}:{skipped + reader.line_num}", row
    except csv.Error as error:
        raise InputError(f"{path}:{skipped + reader.line_num}: {error}") from None


def _is_wide(line: str) -> bool:
    """A title above the heading has too few cells to be part of the table."""
    return len(re.findall(r"[^,;\t]*\w[^,;\t]*", line)) >= len(COLUMNS)


def _position(names: list[str], column: str, place: str) -> int:
    if names.count(column) != 1:
        fault = f"has {column} twice" if column in names else f"lacks {column}"
        raise InputError(f"{place}: expected a heading with {', '.join(COLUMNS)}; this line {fault}")
    return names.index(column)


def _value(field: str, column: str, place: str) -> float:
    value, (least, greatest) = number(field, column, place), COLUMNS[column]
    if not least <= value <= greatest:
        raise InputError(f"{place}: {column} is {value:g}, and must be from {least:g} to {greatest:g}")
    return value
