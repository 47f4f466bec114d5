"""A tiny assembler that runs as it goes, for synthetic traces with every optional part."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from corewise.traces.trace import (
    BATCH_INSTRUCTIONS,
    CHUNK_PAGES,
    COLUMNS,
    FLAGS,
    INSTRUCTION,
    INSTRUCTION_POINTER,
    PAGE_BYTES,
    PATCH,
    WORD_BYTES,
    Batch,
    Form,
    MemoryImage,
    Trace,
    columns_of,
)

CODE = 0x400000


class Program:
    """`at` numbers an instruction's place in the code. Memory is in aligned words, zero at first."""

    def __init__(self, memory: dict[int, int] | None = None) -> None:
        self._initial = memory or {}
        self._memory = dict(self._initial)
        self._rows: dict[tuple[object, ...], int] = {}
        self._entries: list[int] = []
        self._accesses: list[tuple[int, ...]] = []
        self._patches: list[tuple[int, int, int, int]] = []

    def compute(self, at: int, into: int = 0, using: int = 0, times: int = 1) -> None:
        for _ in range(times):
            self._emit(at, (into,), (using,))

    def branch(self, at: int, taken: bool, using: int = FLAGS) -> None:
        self._emit(at, (INSTRUCTION_POINTER,), (INSTRUCTION_POINTER, using), branch=True, taken=taken)

    def load(
        self, at: int, base: int, into: int = 0, using: int = 0, *, offset: int = 0, index: int | None = None
    ) -> int:
        self._emit(at, (into,), (using,), loads=1)
        return self._access(base, offset, index)

    def store(self, at: int, base: int, value: int, using: int = 0, *, offset: int = 0) -> None:
        self._emit(at, (), (using,), stores=1)
        self._memory[base + offset] = value
        self._access(base, offset, None)

    def patch(self, address: int, value: int) -> None:
        """A write from outside the program, as by the kernel."""
        self._memory[address] = value
        self._patches.append((len(self._accesses), address, WORD_BYTES, value))

    def _emit(
        self,
        at: int,
        written: tuple[int, ...],
        read: tuple[int, ...],
        branch: bool = False,
        taken: bool = False,
        loads: int = 0,
        stores: int = 0,
    ) -> None:
        row = CODE + 4 * at, (*written, 0, 0, 0, 0)[:4], (*read, 0, 0, 0)[:4], branch, taken, loads, stores, 0
        self._entries.append(self._rows.setdefault(row, len(self._rows)))

    def _access(self, base: int, offset: int, index: int | None) -> int:
        address = base + offset + WORD_BYTES * (index or 0)
        form = Form.INDEXED if index is not None else Form.FIELD if offset else Form.POINTER
        value = self._memory.get(address, 0)
        # Each 4 GiB of the address space stands for one allocation site.
        self._accesses.append((address, value, WORD_BYTES, base, index or 0, offset, form, address >> 32))
        return value

    def trace(self, name: str, batch_instructions: int = BATCH_INSTRUCTIONS) -> Trace:
        parts = frozenset(COLUMNS)
        table, entries = np.array(list(self._rows), INSTRUCTION), np.array(self._entries, np.int32)
        columns = np.array(self._accesses, np.int64).reshape(-1, len(columns_of(parts))).T.copy()
        patches = np.array(self._patches, PATCH)
        accesses_before = np.append(0, np.cumsum((table["loads"] + table["stores"])[entries], dtype=np.int64))

        def batches() -> Iterator[Batch]:
            for start, stop in pairwise([*range(0, len(entries), batch_instructions), len(entries)]):
                first, last = accesses_before[start], accesses_before[stop]
                inside = patches[(patches["access"] >= first) & (patches["access"] < last)]
                inside["access"] -= first
                named = dict(zip(columns_of(parts), columns[:, first:last], strict=True))
                yield Batch(table, entries[start:stop], named, inside)

        return Trace(name, "synthetic", batches, len(entries), parts=parts, image=self._image())

    def _image(self) -> MemoryImage:
        pages = np.unique(np.array(list(self._memory), np.int64) // PAGE_BYTES)
        words = np.zeros((len(pages), PAGE_BYTES // WORD_BYTES), np.int64)
        page, offset = np.divmod(np.array(list(self._initial), np.int64), PAGE_BYTES)
        words[np.searchsorted(pages, page), offset // WORD_BYTES] = list(self._initial.values())
        runs = np.split(pages, np.flatnonzero(np.diff(pages) > 1) + 1)
        mappings = [(int(run[0]) * PAGE_BYTES, int(run[-1] + 1) * PAGE_BYTES) for run in runs if len(run)]
        return MemoryImage(
            mappings, pages, len(pages), lambda n: words[n * CHUNK_PAGES : (n + 1) * CHUNK_PAGES].tobytes()
        )
