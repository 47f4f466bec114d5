"""A copy of memory that holds just what a reader of the trace will know at this point."""

from corewise.jit import Int64s, component, inline, interface, out_of_line
from corewise.recorder.process.mappings import ADDRESS_LIMIT
from corewise.recorder.replay.reserve import reserved
from corewise.recorder.replay.spans import Spans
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
    starts: Spans  # Of each page in `words`, or zero if it is absent.
    words: Int64s

    def __init__(self, keeper: Keeper) -> None:
        self.keeper, self.starts, self.words = keeper, Spans(PAGE_BYTES.bit_length() - 1), reserved(1)

    @inline
    def read(self, address: int, size: int) -> int:
        """The first 8 bytes at most, and with a sign only if they are all there."""
        word, overhangs = self.words[self._place(address)], _overhang(address, size) > 0
        return bytes_of(
            word, self.words[self._place(address + WORD_BYTES)] if overhangs else 0, address, size
        )

    @inline
    def write(self, address: int, size: int, value: int) -> None:
        shift, mask = 8 * (address % WORD_BYTES), mask_of(size)
        place = self._place(address)
        self.words[place] = self.words[place] & ~(mask << shift) | (value & mask) << shift
        if _overhang(address, size) > 0:
            place, mask = self._place(address + WORD_BYTES), mask_of(_overhang(address, size))
            self.words[place] = self.words[place] & ~mask | value >> WORD_BITS - shift & mask

    @inline
    def _place(self, address: int) -> int:
        return (self.starts.at(address) or self._first_touch(address)) + address % PAGE_BYTES // WORD_BYTES

    @out_of_line
    def _first_touch(self, address: int) -> int:
        self.keeper.bring_in(address % ADDRESS_LIMIT // PAGE_BYTES)
        return self.starts.at(address)


@inline
def _overhang(address: int, size: int) -> int:
    return address % WORD_BYTES + min(size, WORD_BYTES) - WORD_BYTES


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
