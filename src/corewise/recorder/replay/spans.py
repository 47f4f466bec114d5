"""A number for each address."""

from corewise.jit import Int64s, component, inline
from corewise.recorder.process.mappings import ADDRESS_LIMIT
from corewise.recorder.replay.reserve import reserved

NODE_BITS = 9
NODE_ENTRIES = 1 << NODE_BITS


@component
class Spans:
    """A radix tree. An entry is the number of all that it spans, or the complement of where its node starts.

    The numbers are zero at first, and never negative.
    """

    grain_bits: int
    top_shift: int
    entries: Int64s
    used: int

    def __init__(self, grain_bits: int) -> None:
        self.grain_bits, self.top_shift = (
            grain_bits,
            range(grain_bits, ADDRESS_LIMIT.bit_length(), NODE_BITS)[-1],
        )
        self.entries, self.used = reserved(1 / 2), NODE_ENTRIES

    @inline
    def at(self, address: int) -> int:
        entry, shift = ~0, self.top_shift
        while entry < 0:
            entry = self.entries[~entry + (address >> shift & NODE_ENTRIES - 1)]
            shift -= NODE_BITS
        return entry

    def assign(self, start: int, end: int, number: int) -> None:
        address, end = start >> self.grain_bits << self.grain_bits, min(end, ADDRESS_LIMIT)
        while address < end:
            node, shift = 0, self.top_shift
            while shift > self.grain_bits:
                place = node + (address >> shift & NODE_ENTRIES - 1)
                covers = address & (1 << shift) - 1 == 0 and address + (1 << shift) <= end
                if self.entries[place] == number or (covers and self.entries[place] >= 0):
                    break
                if self.entries[place] >= 0:
                    self._split(place)
                node, shift = ~self.entries[place], shift - NODE_BITS
            first, count = address >> shift & NODE_ENTRIES - 1, 1
            if shift == self.grain_bits:
                count = min(NODE_ENTRIES - first, (end - address - 1 >> shift) + 1)
            for place in range(node + first, node + first + count):
                self.entries[place] = number
            address = (address >> shift) + count << shift

    def _split(self, place: int) -> None:
        for child in range(self.used, self.used + NODE_ENTRIES):
            self.entries[child] = self.entries[place]
        self.entries[place] = ~self.used
        self.used += NODE_ENTRIES
