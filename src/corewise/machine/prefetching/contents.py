"""The program's data, for the prefetchers that ask for it: the batch's columns, and memory as it is now."""

import numpy as np

from corewise.jit import Bytes, Int64s, Ring, compiled, component, interface
from corewise.learning.hashing import mix
from corewise.machine.memory.level import ADDRESS_MASK, LINE_BITS, PAGE_BITS
from corewise.traces.numbering import Numbering
from corewise.traces.trace import (
    CHUNK_PAGES,
    COLUMNS,
    LINE_BYTES,
    NO_PAGE,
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

RECENT_LOADS = 32

_NOTHING = np.zeros(0, np.int64)
_NO_IMAGE = MemoryImage([], _NOTHING, 0, bytes)
_LOADED = NO_PAGE - 1


@interface
class Pager:
    def load(self, chunk: int) -> None:
        pass


class ImagePager(Pager):
    """Runs in Python. The host backs only the pages of `memory` that have been loaded."""

    def __init__(self, image: MemoryImage) -> None:
        self.image, self.last_chunk, self.content = image, -1, b""
        self.pages, self.slots = np.unique(image.pages & ADDRESS_MASK >> PAGE_BITS, return_inverse=True)
        self.memory = np.zeros((len(self.pages), PAGE_BYTES), np.uint8)
        self.awaited = np.full(len(self.pages), NO_PAGE)
        self.awaited[self.slots[: image.initial]] = range(image.initial)

    def load(self, chunk: int) -> None:
        if chunk != self.last_chunk:  # Pages that enter one by one share a chunk.
            self.last_chunk, self.content = chunk, self.image.chunk(chunk)
        content = np.frombuffer(self.content, np.uint8).reshape(-1, PAGE_BYTES)
        stored = chunk * CHUNK_PAGES + np.arange(len(content))
        wanted = self.awaited[self.slots[stored]] == stored
        slots = self.slots[stored[wanted]]
        self.memory[slots], self.awaited[slots] = content[wanted], _LOADED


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
    loads: int
    loaded: Ring
    arrivals: Ring
    patches: Int64s
    patched: int
    pages: Numbering
    pager: Pager
    awaited: Int64s  # For each page, which of the image's it is to hold.
    slots: Int64s  # For each of the image's, its page.
    memory: Bytes
    words: Int64s  # The same memory.
    written: Ring  # The latest cycle of a write to any line with this hash.

    def __init__(self, parts: frozenset[Part], image: MemoryImage | None) -> None:
        self.has_memory = "memory" in parts
        self.has_values = "values" in parts or self.has_memory
        self.values = self.sizes = self.bases = self.indices = self.patches = Int64s(0)
        self.displacements = self.forms = self.sites = Int64s(0)
        self.loaded, self.arrivals = Ring(RECENT_LOADS), Ring(RECENT_LOADS)
        self.wanted = {name for part in parts for name in COLUMNS[part]} - {"size"}
        self.wanted.update(COLUMNS["values"] if self.has_memory else ())
        self.pager = pager = ImagePager(image if image and self.has_memory else _NO_IMAGE)
        self.memory, self.written = Bytes.over(pager.memory.ravel()), Ring(4096)
        self.words = Int64s.over(pager.memory.ravel().view(np.int64))
        self.awaited, self.slots = Int64s.over(pager.awaited), Int64s.over(pager.slots)
        self.pages = Numbering(len(pager.pages))
        if self.has_memory:
            compiled(self.pages.add_all)(Int64s.over(pager.pages))

    def start(self, batch: Batch) -> None:
        def column(name: str) -> Int64s:
            return Int64s.over(batch.columns[name] if name in self.wanted else _NOTHING)

        self.values, self.sizes = column("value"), column("size")
        self.bases, self.indices = column("base"), column("index")
        self.displacements, self.forms, self.sites = column("displacement"), column("form"), column("site")
        self.patches, self.patched = Int64s.over(batch.patches.view(np.int64)), 0

    def load(self, access: int, cycle: int) -> None:
        self.loaded[self.loads], self.arrivals[self.loads] = self.values[access], cycle
        self.loads += 1

    def store(self, address: int, access: int, cycle: int) -> None:
        self._write(address, self.sizes[access], self.values[access], cycle)

    def patch_up_to(self, access: int, cycle: int) -> None:
        patches, at = self.patches, self.patched
        while at < len(patches) and patches[at + PATCH_ACCESS] <= access:
            address = patches[at + PATCH_ADDRESS] & ADDRESS_MASK
            if patches[at + PATCH_SIZE] == PAGE_BYTES:
                self._replace_page(address, patches[at + PATCH_VALUE], cycle)
            else:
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
        if first % WORD_BYTES + size <= WORD_BYTES:
            word = self.words[first // WORD_BYTES]
            return word if size == WORD_BYTES else word >> first % WORD_BYTES * 8 & (1 << 8 * size) - 1
        for position in range(size - 1, -1, -1):
            byte = self.memory[first + position]
            value = value * 256 + (byte - 256 if position == WORD_BYTES - 1 and byte >= 128 else byte)
        return value

    def _write(self, address: int, size: int, value: int, cycle: int) -> None:
        place = self._place(address)
        self._note_write(address, cycle)
        if place >= 0 and size >= WORD_BYTES and place % WORD_BYTES == 0:
            self.words[place // WORD_BYTES] = value
            return
        for position in range(min(size, WORD_BYTES)):
            if position and (address + position) % LINE_BYTES == 0:
                place = self._place(address + position)
                self._note_write(address + position, cycle)
            if place >= 0:
                self.memory[place] = value >> 8 * position
                place += 1

    def _replace_page(self, address: int, stored: int, cycle: int) -> None:
        slot = self.pages.get(address >> PAGE_BITS)
        if slot >= 0:
            fits = 0 <= stored < len(self.slots) and self.slots[stored] == slot
            self.awaited[slot] = stored if fits else NO_PAGE
            for offset in range(0, PAGE_BYTES, LINE_BYTES):
                self._note_write(address + offset, cycle)

    def _note_write(self, address: int, cycle: int) -> None:
        hashed = mix(0, address >> LINE_BITS)
        self.written[hashed] = max(self.written[hashed], cycle)

    def _place(self, address: int) -> int:
        slot = self.pages.get(address >> PAGE_BITS)
        if slot < 0 or self.awaited[slot] == NO_PAGE:
            return -1
        if self.awaited[slot] != _LOADED:
            self.pager.load(self.awaited[slot] // CHUNK_PAGES)
        return slot << PAGE_BITS | address & PAGE_BYTES - 1
