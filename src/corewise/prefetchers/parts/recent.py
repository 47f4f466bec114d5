"""A filter against asking for the same line twice."""

from corewise.jit import Ints, component
from corewise.learning.hashing import hash_into
from corewise.prefetchers.parts.table import LINE_ADDRESS_BITS

LIFETIME = 128
_TIME_BITS = 16


@component
class RecentLines:
    """The lines added within the last `LIFETIME` steps, direct-mapped. With no entries it has none."""

    lines: Ints
    times: Ints

    def __init__(self, entries: int) -> None:
        self.lines, self.times = Ints(entries, LINE_ADDRESS_BITS), Ints(entries, _TIME_BITS, signed=False)

    def has(self, line: int, time: int) -> bool:
        slot = hash_into(line, len(self.lines))
        if not len(self.lines) or self.lines[slot] != line:
            return False
        return time - self.times[slot] & (1 << _TIME_BITS) - 1 < LIFETIME

    def add(self, line: int, time: int) -> None:
        if len(self.lines):
            slot = hash_into(line, len(self.lines))
            self.lines[slot], self.times[slot] = line, time
