"""Where pages lie in physical memory."""

from corewise.jit import component, inline
from corewise.learning.hashing import mix
from corewise.machine.memory.level import PAGE_LINE_BITS

SCATTER_BITS = 22  # Within 16 GiB.
_MASK, _HALF = (1 << SCATTER_BITS) - 1, SCATTER_BITS // 2
_FIRST, _SECOND = 0x2C9277, 0x1B8735
_FIRST_INVERSE, _SECOND_INVERSE = pow(_FIRST, -1, _MASK + 1), pow(_SECOND, -1, _MASK + 1)
LINE_IN_PAGE = (1 << PAGE_LINE_BITS) - 1


@component
class Frames:
    """A seeded permutation of the pages, so that neighbours are far apart.

    It does not depend on the order of first touches, so every prefetcher meets the same layout.
    """

    salt: int

    def __init__(self, seed: int) -> None:
        self.salt = mix(3, seed)

    @inline
    def physical(self, line: int) -> int:
        page = line >> PAGE_LINE_BITS
        low = _stirred(_stirred((page ^ self._key(page)) * _FIRST) * _SECOND)
        return (page & ~_MASK | low) << PAGE_LINE_BITS | line & LINE_IN_PAGE

    def virtual(self, line: int) -> int:
        frame = line >> PAGE_LINE_BITS
        low = (_stirred(_stirred(frame) * _SECOND_INVERSE) * _FIRST_INVERSE ^ self._key(frame)) & _MASK
        return (frame & ~_MASK | low) << PAGE_LINE_BITS | line & LINE_IN_PAGE

    @inline
    def _key(self, page: int) -> int:
        return (page >> SCATTER_BITS) * _SECOND + self.salt


@inline
def _stirred(number: int) -> int:
    """Its own inverse on the low bits."""
    return number & _MASK ^ (number & _MASK) >> _HALF
