"""The batch that is being filled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corewise.jit import Int32s, Int64s, component, inline, interface
from corewise.recorder.log import Row
from corewise.recorder.replay.reserve import reserved
from corewise.traces.cwt_writer import Writer
from corewise.traces.trace import (
    BATCH_INSTRUCTIONS,
    COLUMNS,
    INSTRUCTION,
    INSTRUCTION_WORDS,
    MOST_ACCESSES,
    PATCH,
    PATCH_ACCESS,
    PATCH_ADDRESS,
    PATCH_SIZE,
    PATCH_VALUE,
    PATCH_WORDS,
    Batch,
    columns_of,
)

PARTS = frozenset(COLUMNS)
# After the words of a trace's instruction, a static row has these.
NOT_TAKEN_IP, FIRST_OPERAND, OPERANDS, ROW_WORDS = range(INSTRUCTION_WORDS, INSTRUCTION_WORDS + 4)
# The ways in which a static row can run. An inner step writes no register, so the next need not wait for it.
PLAIN, TAKEN, WITHOUT_ACCESSES, INNER_STEP, VARIANTS = range(5)


@interface
class Outlet:
    def take_batch(self) -> None:
        raise NotImplementedError

    def take_patches(self) -> None:
        raise NotImplementedError


@component
class Draft:
    """An instruction's accesses and patches come first, and `end_instruction` last."""

    outlet: Outlet
    wanted: int  # Instructions until the window is full.
    rows: Int64s
    operands: Int64s
    # For each variant of each static row, one more than its row in this batch; and the reverse.
    places: Int64s
    variants: Int64s
    table_rows: int
    entries: Int32s
    instructions: int
    addresses: Int64s
    values: Int64s
    sizes: Int64s
    bases: Int64s
    indices: Int64s
    displacements: Int64s
    forms: Int64s
    sites: Int64s
    accesses: int
    patches: Int64s
    patch_words: int

    def __init__(self, writer: Writer, wanted: int) -> None:
        self.wanted, self.outlet = wanted, _ToWriter(self, writer)
        self.rows, self.operands, self.places = (reserved(1 / 8) for _ in range(3))
        self.rows_used = self.operands_used = 0
        self.variants, self.entries = Int64s(BATCH_INSTRUCTIONS), Int32s(BATCH_INSTRUCTIONS)
        self.columns = [Int64s(2 * MOST_ACCESSES * BATCH_INSTRUCTIONS) for _ in columns_of(PARTS)]
        self.addresses, self.values, self.sizes, self.bases, self.indices = self.columns[:5]
        self.displacements, self.forms, self.sites = self.columns[5:]
        self.patches = Int64s(PATCH_WORDS << 14)

    def add_rows(self, rows: list[Row]) -> None:
        row_words: list[int] = []
        operand_words: list[int] = []
        for *words, operands in rows:
            row_words += *words, self.operands_used + len(operand_words), len(operands)
            for operand in operands:
                operand_words += operand
        self.rows.values[self.rows_used :][: len(row_words)] = row_words
        self.operands.values[self.operands_used :][: len(operand_words)] = operand_words
        self.rows_used += len(row_words)
        self.operands_used += len(operand_words)

    @inline
    def end_instruction(self, row: int, variant: int) -> None:
        key = row * VARIANTS + variant
        if self.places[key] == 0:
            self.variants[self.table_rows] = key
            self.table_rows += 1
            self.places[key] = self.table_rows
        self.entries[self.instructions] = self.places[key] - 1
        self.instructions += 1
        self.wanted -= 1
        if self.instructions == BATCH_INSTRUCTIONS:
            self.outlet.take_batch()

    def patch(self, address: int, size: int, value: int) -> None:
        """It applies before the next access."""
        if self.patch_words == len(self.patches):
            self.outlet.take_patches()
        at, patches = self.patch_words, self.patches
        patches[at + PATCH_ACCESS], patches[at + PATCH_ADDRESS] = self.accesses, address
        patches[at + PATCH_SIZE], patches[at + PATCH_VALUE] = size, value
        self.patch_words += PATCH_WORDS


class _ToWriter(Outlet):
    def __init__(self, draft: Draft, writer: Writer) -> None:
        self.draft, self.writer = draft, writer
        self.patches: list[NDArray[Any]] = []

    def take_patches(self) -> None:
        self.patches.append(self.draft.patches.values[: self.draft.patch_words].copy())
        self.draft.patch_words = 0

    def take_batch(self) -> None:
        draft = self.draft
        self.take_patches()
        patches = np.concatenate(self.patches).view(PATCH)
        # Those that follow the last access belong before the next batch's first.
        inside = np.searchsorted(patches["access"], draft.accesses)
        patches["access"][inside:] = 0
        self.patches = [patches[inside:].view(np.int64)]
        names, keys = columns_of(PARTS), draft.variants.values[: draft.table_rows]
        columns = {
            name: each.values[: draft.accesses] for name, each in zip(names, draft.columns, strict=True)
        }
        entries = draft.entries.values[: draft.instructions]
        self.writer.add_batch(Batch(self._table(keys), entries, columns, patches[:inside]))
        draft.places.values[keys] = 0
        draft.table_rows = draft.instructions = draft.accesses = 0

    def _table(self, keys: NDArray[np.int64]) -> NDArray[Any]:
        rows, variants = np.divmod(keys, VARIANTS)
        words = self.draft.rows.values[rows[:, None] * ROW_WORDS + np.arange(INSTRUCTION_WORDS)]
        table: NDArray[Any] = words.ravel().view(INSTRUCTION)
        table["taken"][variants == TAKEN] = 1
        table["loads"][variants == WITHOUT_ACCESSES] = table["stores"][variants == WITHOUT_ACCESSES] = 0
        table["written"][variants == INNER_STEP] = 0
        return table
