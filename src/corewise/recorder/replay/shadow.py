"""A copy of memory that holds just what a reader of the trace will know at this point."""

from corewise.jit import Int64s, component, inline, interface, out_of_line
from corewise.traces.numbering import Numbering
from corewise.traces.trace import PAGE_BYTES, WORD_BYTES

PAGE_WORDS = PAGE_BYTES // WORD_BYTES
WORD_BITS = 8 * WORD_BYTES


@interface
class Keeper:
    def bring_in(self, page: int) -> None:
        raise NotImplementedError

    def doubt(self, start: int, end: int) -> None:
        raise NotImplementedError


@component
class Shadow:
    keeper: Keeper
    slots: Numbering
    present: Int64s
    words: Int64s

    def __init__(self, keeper: Keeper) -> None:
        self.keeper, self.slots = keeper, Numbering()
        self.present, self.words = Int64s(1 << 12), Int64s(PAGE_WORDS << 12)

    @inline
    def read(self, address: int, size: int) -> int:
        """The first 8 bytes at most, and with a sign only if they are all there."""
        next_word, place = self._spilled_word(address, size), self._place(address)
        return bytes_of(self.words[place], next_word, address, size)

    @inline
    def write(self, address: int, size: int, value: int) -> None:
        shift, mask = 8 * (address % WORD_BYTES), mask_of(size)
        place = self._place(address)
        self.words[place] = self.words[place] & ~(mask << shift) | (value & mask) << shift
        overhang = address % WORD_BYTES + min(size, WORD_BYTES) - WORD_BYTES
        if overhang > 0:
            place, mask = self._place(address + WORD_BYTES), mask_of(overhang)
            self.words[place] = self.words[place] & ~mask | value >> WORD_BITS - shift & mask

    @inline
    def _spilled_word(self, address: int, size: int) -> int:
        if address % WORD_BYTES + min(size, WORD_BYTES) > WORD_BYTES:
            place = self._place(address + WORD_BYTES)
            return self.words[place]
        return 0

    @inline
    def _place(self, address: int) -> int:
        """It may replace `words`, so call it before indexing them."""
        slot = self.slots.get(address // PAGE_BYTES)
        if slot < 0 or not self.present[slot]:
            slot = self._first_touch(address // PAGE_BYTES)
        return slot * PAGE_WORDS + address % PAGE_BYTES // WORD_BYTES

    @out_of_line
    def _first_touch(self, page: int) -> int:
        self.keeper.bring_in(page)
        return self.slots.get(page)


@inline
def mask_of(size: int) -> int:
    return -1 if size >= WORD_BYTES else (1 << 8 * size) - 1


@inline
def bytes_of(word: int, next_word: int, offset: int, size: int) -> int:
    """From two words, starting at `offset` modulo 8."""
    shift = 8 * (offset % WORD_BYTES)
    if shift:
        word = word >> shift & (1 << WORD_BITS - shift) - 1 | signed(next_word, shift) << WORD_BITS - shift
    return word & mask_of(size)


@inline
def signed(value: int, bits: int) -> int:
    return (value & (1 << bits) - 1 ^ 1 << bits - 1) - (1 << bits - 1)
