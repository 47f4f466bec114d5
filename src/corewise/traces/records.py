"""ChampSim's fixed-size records, and their separation into a table and columns."""

from typing import Any

import numpy as np

from corewise.jit import Int32s, Int64s, Ring, component, inline, out_of_line
from corewise.learning.hashing import mix
from corewise.traces.trace import (
    BATCH_INSTRUCTIONS,
    INSTRUCTION,
    INSTRUCTION_WORDS,
    IP,
    LOADS_SHIFT,
    MOST_ACCESSES,
    REGISTERS,
    SHAPE,
    SPACES_SHIFT,
    STORES_SHIFT,
    Batch,
    Layout,
)


def _record(writes: int, *tail: tuple[str, str]) -> np.dtype[Any]:
    flags = [("ip", "<i8"), ("branch", "u1"), ("taken", "u1")]
    operands = [("written", "u1", writes), ("read", "u1", 4), ("stores", "<i8", writes), ("loads", "<i8", 4)]
    return np.dtype([*flags, *operands, *tail], align=True)


RECORDS: dict[Layout, np.dtype[Any]] = {
    "standard": _record(2),
    "cloudsuite": _record(4, ("address_spaces", "<u2")),
}


@component
class BatchBuilder:
    cloudsuite: bool
    table: Int64s
    rows: int
    row_by_hash: Ring
    successor: Int32s
    entries: Int32s
    count: int
    addresses: Int64s
    accesses: int

    def __init__(self, layout: Layout) -> None:
        self.cloudsuite = layout == "cloudsuite"
        self.table = Int64s(INSTRUCTION_WORDS * BATCH_INSTRUCTIONS)
        self.row_by_hash = Ring(1 << 16)
        self.successor = Int32s(BATCH_INSTRUCTIONS)
        self.entries = Int32s(BATCH_INSTRUCTIONS)
        self.addresses = Int64s(2 * MOST_ACCESSES * BATCH_INSTRUCTIONS + 1)

    def add(self, words: Int64s) -> int:
        """Add records up to the first that is no instruction, and return how many that is."""
        return self._add(words, True) if self.cloudsuite else self._add(words, False)

    @inline
    def _add(self, words: Int64s, cloudsuite: bool) -> int:
        size, first_store, store_slots = (12, 3, 4) if cloudsuite else (8, 2, 2)
        row = 0
        for record in range(len(words) // size):
            at = record * size
            ip, operands = words[at], words[at + 1]
            if ip == 0 or operands & 0xFEFE:
                return record
            shape = operands & 0xFFFF
            shape |= self._add_addresses(words, at + first_store + store_slots, 4) << LOADS_SHIFT
            shape |= self._add_addresses(words, at + first_store, store_slots) << STORES_SHIFT
            if cloudsuite:
                registers = operands >> 16 & 0xFFFFFFFFFFFF | _top_bytes(words[at + 2])
                shape |= (words[at + 11] & 0xFFFF) << SPACES_SHIFT
            else:
                registers = operands >> 16 & 0xFFFF | operands >> 32 << 32
            # Most instructions follow the same one as last time, which saves the hash.
            previous, row = row, self.successor[row]
            if not self._holds(row, ip, registers, shape):
                row = self.successor[previous] = self._row_of(ip, registers, shape)
            self.entries[self.count] = row
            self.count += 1
        return len(words) // size

    @inline
    def _add_addresses(self, words: Int64s, first: int, slots: int) -> int:
        before = accesses = self.accesses
        for slot in range(first, first + slots):
            self.addresses[accesses] = words[slot]
            accesses += words[slot] != 0
        self.accesses = accesses
        return accesses - before

    @inline
    def _holds(self, row: int, ip: int, registers: int, shape: int) -> bool:
        at, table = row * INSTRUCTION_WORDS, self.table
        differs = table[at + IP] ^ ip | table[at + REGISTERS] ^ registers | table[at + SHAPE] ^ shape
        return differs == 0 and row < self.rows

    @out_of_line
    def _row_of(self, ip: int, registers: int, shape: int) -> int:
        """A hash collision only repeats a row, which is harmless."""
        hashed = mix(shape & 0xFFFFFFFF, ip)
        row = self.row_by_hash[hashed]
        if not self._holds(row, ip, registers, shape):
            row = self.row_by_hash[hashed] = self.rows
            at = row * INSTRUCTION_WORDS
            self.table[at + IP], self.table[at + REGISTERS], self.table[at + SHAPE] = ip, registers, shape
            self.rows += 1
        return row

    def finish(self) -> Batch:
        table = self.table.values[: self.rows * INSTRUCTION_WORDS].copy().view(INSTRUCTION)
        addresses = self.addresses.values[: self.accesses].copy()
        batch = Batch(table, self.entries.values[: self.count].copy(), {"address": addresses})
        self.rows = self.count = self.accesses = 0
        return batch


def _top_bytes(word: int) -> int:
    """The low two bytes of `word`, moved to the top of a signed one."""
    return ((word & 0xFFFF ^ 0x8000) - 0x8000) << 48
