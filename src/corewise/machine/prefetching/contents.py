"""The program's data, for the prefetchers that ask for it: the batch's columns, and memory as it is now."""

import numpy as np

from corewise.jit import Bytes, Int64s, Ring, compiled, component, interface
from corewise.learning.hashing import mix
from corewise.machine.memory.level import ADDRESS_MASK, LINE_BITS, PAGE_BITS
from corewise.machine.numbering import Numbering
from corewise.traces.trace import (
    CHUNK_PAGES,
    PAGE_BYTES,
    PATCH_ACCESS,
    PATCH_ADDRESS,
    PATCH_SIZE,
    PATCH_VALUE,
    PATCH_WORDS,
    WORD_BYTES,
    Batch,
    MemoryImage,
    Part,
)

_NO_COLUMN = np.zeros(0, np.int64)


@interface
class Pager:
    def load(self, chunk: int) -> None:
        pass


class ImagePager(Pager):
    """Runs in Python. The host backs only the pages of `memory` that have been loaded."""

    def __init__(self, image: MemoryImage | None) -> None:
        self.image = image
        self.memory = np.zeros(len(image.pages) * PAGE_BYTES if image else 0, np.uint8)

    def load(self, chunk: int) -> None:
        assert self.image
        content, start = self.image.chunk(chunk), chunk * CHUNK_PAGES * PAGE_BYTES
        self.memory[start : start + len(content)] = np.frombuffer(content, np.uint8)


@component
class Contents:
    has_values: bool
    has_memory: bool
    values: Int64s
    sizes: Int64s
    bases: Int64s
    indices: Int64s
    displacements: Int64s
    forms: Int64s
    sites: Int64s
    patches: Int64s
    patched: int
    pages: Numbering
    pager: Pager
    chunk_is_loaded: Bytes
    memory: Bytes
    written: Ring  # The latest cycle of a write to any line with this hash.

    def __init__(self, parts: frozenset[Part], image: MemoryImage | None) -> None:
        self.has_memory = "memory" in parts
        self.has_values = "values" in parts or self.has_memory
        self.values = self.sizes = self.bases = self.indices = self.patches = Int64s(0)
        self.displacements = self.forms = self.sites = Int64s(0)
        image = image if self.has_memory else None
        self.pager = pager = ImagePager(image)
        self.memory, self.written = Bytes.over(pager.memory), Ring(4096)
        self.chunk_is_loaded = Bytes(image.chunks if image else 0)
        self.pages = Numbering(len(image.pages) if image else 0)
        if image:
            compiled(self.pages.add_all)(Int64s.over(image.pages & ADDRESS_MASK >> PAGE_BITS))

    def start(self, batch: Batch) -> None:
        def column(name: str) -> Int64s:
            return Int64s.over(batch.columns.get(name, _NO_COLUMN))

        self.values, self.sizes = column("value"), column("size")
        self.bases, self.indices = column("base"), column("index")
        self.displacements, self.forms, self.sites = column("displacement"), column("form"), column("site")
        self.patches, self.patched = Int64s.over(batch.patches.view(np.int64)), 0

    def store(self, address: int, access: int, cycle: int) -> None:
        self._write(address, self.sizes[access], self.values[access], cycle)

    def patch_up_to(self, access: int, cycle: int) -> None:
        patches, at = self.patches, self.patched
        while at < len(patches) and patches[at + PATCH_ACCESS] <= access:
            address = patches[at + PATCH_ADDRESS] & ADDRESS_MASK
            self._write(address, patches[at + PATCH_SIZE], patches[at + PATCH_VALUE], cycle)
            at += PATCH_WORDS
        self.patched = at

    def last_written(self, line: int) -> int:
        return self.written[mix(0, line)]

    def read(self, address: int, size: int) -> int:
        """Little-endian, within one page, and signed only if it is a whole word."""
        first, value = self._place(address), 0
        if first < 0:
            return 0
        for position in range(size - 1, -1, -1):
            byte = self.memory[first + position]
            value = value * 256 + (byte - 256 if position == WORD_BYTES - 1 and byte >= 128 else byte)
        return value

    def _write(self, address: int, size: int, value: int, cycle: int) -> None:
        for position in range(min(size, WORD_BYTES)):
            place, hashed = self._place(address + position), mix(0, address + position >> LINE_BITS)
            if place >= 0:
                self.memory[place] = value >> 8 * position
                self.written[hashed] = max(self.written[hashed], cycle)

    def _place(self, address: int) -> int:
        page = self.pages.get(address >> PAGE_BITS)
        if page < 0:
            return -1
        if not self.chunk_is_loaded[page // CHUNK_PAGES]:
            self.pager.load(page // CHUNK_PAGES)
            self.chunk_is_loaded[page // CHUNK_PAGES] = 1
        return page << PAGE_BITS | address & PAGE_BYTES - 1
