"""A process's address space, from /proc."""

import bisect
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from corewise.traces.trace import PAGE_BYTES

ADDRESS_LIMIT = 1 << 47  # Where user space ends.
_PAGES_AT_A_TIME = 1 << 16
_PRESENT_OR_SWAPPED = 3 << 62
_ENVIRONMENT_FIELDS = slice(47, 49)  # Of those after the name in `stat`.


class Mapping(NamedTuple):
    start: int
    end: int
    permissions: str
    offset: int
    name: str

    @property
    def is_fixed_file(self) -> bool:
        """Its bytes change only through a system call."""
        return self.name.startswith("/") and "w" not in self.permissions and "s" not in self.permissions


class AddressSpace:
    def __init__(self, pid: int) -> None:
        self._folder = Path(f"/proc/{pid}")
        self._known: list[Mapping] = []

    def forget(self, start: int = 0, end: int = 1 << 64) -> None:
        self._known = [each for each in self._known if each.end <= start or each.start >= end]

    def all(self) -> list[Mapping]:
        self._known = []
        for line in os.fsdecode((self._folder / "maps").read_bytes()).split("\n")[:-1]:
            span, permissions, offset, _, _, *name = line.split(maxsplit=5)
            start, end = (int(bound, 16) for bound in span.split("-"))
            self._known.append(Mapping(start, end, permissions, int(offset, 16), "".join(name)))
        return self._known

    def at(self, address: int) -> Mapping | None:
        return _holder(self._known, address) or _holder(self.all(), address)

    def resident_pages(self, start: int, end: int) -> Iterator[int]:
        with (self._folder / "pagemap").open("rb", buffering=0) as pagemap:
            for first in range(start // PAGE_BYTES, end // PAGE_BYTES, _PAGES_AT_A_TIME):
                count = min(_PAGES_AT_A_TIME, end // PAGE_BYTES - first)
                entries = np.frombuffer(os.pread(pagemap.fileno(), 8 * count, 8 * first), np.uint64)
                yield from (first + np.flatnonzero(entries & _PRESENT_OR_SWAPPED)).tolist()

    def program(self) -> str:
        return str((self._folder / "exe").readlink())

    def environment(self) -> tuple[int, int]:
        start, end = (self._folder / "stat").read_bytes().rpartition(b")")[2].split()[_ENVIRONMENT_FIELDS]
        return int(start), int(end)


def pages_among(known: Collection[int], start: int, end: int) -> list[int]:
    """A range may be terabytes long."""
    pages = range(start // PAGE_BYTES, end // PAGE_BYTES)
    few, many = (pages, known) if len(pages) < len(known) else (known, pages)
    return [page for page in few if page in many]


def _holder(mappings: list[Mapping], address: int) -> Mapping | None:
    place = bisect.bisect(mappings, address, key=lambda each: each.end)
    return mappings[place] if place < len(mappings) and mappings[place].start <= address else None
