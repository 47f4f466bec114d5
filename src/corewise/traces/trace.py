"""The form that every trace takes in memory."""

import enum
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from corewise.errors import InputError
from corewise.traces.symbols import Symbols

Part = Literal["values", "registers", "hints", "memory"]
Layout = Literal["standard", "cloudsuite"]

BATCH_INSTRUCTIONS = 1 << 18
MOST_ACCESSES = 4
WORD_BYTES, LINE_BYTES, PAGE_BYTES = 8, 64, 4096
CHUNK_PAGES = 64

# What repeats each time that an instruction runs the same way. Registers are ChampSim's numbers.
INSTRUCTION = np.dtype(
    [
        ("ip", "<i8"),
        ("written", "u1", 4),
        ("read", "u1", 4),
        ("branch", "u1"),
        ("taken", "u1"),
        ("loads", "u1"),
        ("stores", "u1"),
        ("address_spaces", "<u4"),
    ]
)
# Compiled code sees an instruction as three words, and the last of them as bytes at these shifts.
IP, REGISTERS, SHAPE, INSTRUCTION_WORDS = range(4)
BRANCH_SHIFT, TAKEN_SHIFT, LOADS_SHIFT, STORES_SHIFT, SPACES_SHIFT = range(0, 40, 8)
STACK_POINTER, FLAGS, INSTRUCTION_POINTER = 6, 25, 26

# A change to memory that no store's value shows. It applies just before the access with that number.
# One the size of a page replaces that page with the image's `value`-th, or with `NO_PAGE`.
PATCH = np.dtype([("access", "<i8"), ("address", "<i8"), ("size", "<i8"), ("value", "<i8")])
PATCH_ACCESS, PATCH_ADDRESS, PATCH_SIZE, PATCH_VALUE, PATCH_WORDS = range(5)
NO_PAGE = -1

# The columns that each optional part adds, with an item for each access.
COLUMNS: dict[Part, tuple[str, ...]] = {
    "values": ("value", "size"),
    "registers": ("base", "index"),
    "hints": ("displacement", "form", "site"),
    "memory": (),
}


class Form(enum.IntEnum):
    """How an access forms its address: the paper's "form of reference"."""

    UNKNOWN = 0
    GLOBAL = 1
    STACK = 2
    POINTER = 3
    FIELD = 4
    INDEXED = 5


def columns_of(parts: frozenset[Part]) -> list[str]:
    return ["address", *(name for part, names in COLUMNS.items() if part in parts for name in names)]


class LazyColumns(Mapping[str, NDArray[np.int64]]):
    """Each column is made when it is first used, since most runs want the addresses alone.

    `make` is handed the other columns: to hold them itself would be a cycle, which frees memory late.
    """

    def __init__(self, names: list[str], make: Callable[[str, LazyColumns], NDArray[np.int64]]) -> None:
        self._names, self._make = names, make
        self._made: dict[str, NDArray[np.int64]] = {}

    def __getitem__(self, name: str) -> NDArray[np.int64]:
        if name not in self._made:
            self._made[name] = self._make(name, self)
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@dataclass(frozen=True)
class Batch:
    """A run of instructions that stands alone.

    `entries` has a row of `table` for each instruction. Each column has an item for each access,
    an instruction's loads before its stores.
    """

    table: NDArray[Any]
    entries: NDArray[np.int32]
    columns: Mapping[str, NDArray[np.int64]]
    patches: NDArray[Any] = field(default_factory=lambda: np.zeros(0, PATCH))

    def __len__(self) -> int:
        return len(self.entries)

    def total(self, per_row: NDArray[Any]) -> int:
        """The sum over the instructions of a quantity that is given for each row of the table."""
        return int(np.bincount(self.entries, minlength=len(self.table)) @ per_row.astype(np.int64))

    def head(self, instructions: int) -> Batch:
        head = replace(self, entries=self.entries[:instructions])
        accesses = head.total(self.table["loads"] + self.table["stores"])
        columns = LazyColumns(list(self.columns), lambda name, _: self.columns[name][:accesses])
        return replace(head, columns=columns, patches=self.patches[self.patches["access"] < accesses])


@dataclass(frozen=True)
class MemoryImage:
    """The first `initial` of `pages` are memory at the start, and patches bring in the others.

    `chunk(n)` gives the bytes of the n-th `CHUNK_PAGES` of them.
    """

    mappings: list[tuple[int, int]]
    pages: NDArray[np.int64]
    initial: int
    chunk: Callable[[int], bytes]

    @property
    def chunks(self) -> int:
        return -(-len(self.pages) // CHUNK_PAGES)


@dataclass(frozen=True)
class Trace:
    """`instructions` is None where only reading the whole file can tell."""

    name: str
    format: str
    batches: Callable[[], Iterator[Batch]]
    instructions: int | None = None
    layout: Layout = "standard"
    parts: frozenset[Part] = frozenset()
    image: MemoryImage | None = None
    symbols: Callable[[], Symbols] | None = None

    def head(self, instructions: int) -> Trace:
        """The first `instructions`. A trace never loops, so having fewer is an error."""

        def batches() -> Iterator[Batch]:
            wanted = instructions
            for batch in self.batches():
                yield batch if len(batch) <= wanted else batch.head(wanted)
                wanted -= len(batch)
                if wanted <= 0:
                    return
            raise self.too_short(instructions - wanted, instructions)

        if instructions < 1:
            raise InputError(f"{self.name}: a trace has at least one instruction")
        if self.instructions is not None and self.instructions < instructions:
            raise self.too_short(self.instructions, instructions)
        return replace(self, batches=batches, instructions=instructions)

    def too_short(self, available: int, wanted: int) -> InputError:
        return InputError(f"{self.name}: has {available:,} instructions, but {wanted:,} are asked for")
