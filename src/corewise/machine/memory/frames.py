"""Where pages lie in physical memory."""

from corewise.jit import component, inline
from corewise.learning.hashing import mix
from corewise.machine.memory.level import PAGE_LINE_BITS

HALF_BITS = 11  # A page stays within its 16 GiB.
ROUNDS = 4
LINE_IN_PAGE = (1 << PAGE_LINE_BITS) - 1
_HALF = (1 << HALF_BITS) - 1


@component
class Frames:
    """A seeded permutation of the pages (a Feistel network), so that neighbours are far apart.

    It does not depend on the order of first touches, so every prefetcher meets the same layout.
    """

    salt: int

    def __init__(self, seed: int, core: int = 0) -> None:
        self.salt = mix(1 + core, seed)

    def physical(self, line: int) -> int:
        return self._permuted(line, 0, 1)

    def virtual(self, line: int) -> int:
        return self._permuted(line, ROUNDS - 1, -1)

    @inline
    def _permuted(self, line: int, first_round: int, direction: int) -> int:
        page = line >> PAGE_LINE_BITS
        region, left, right = page >> 2 * HALF_BITS, page >> HALF_BITS & _HALF, page & _HALF
        for step in range(ROUNDS):
            round_key = self.salt + first_round + direction * step
            left, right = right, left ^ mix(round_key, region << HALF_BITS | right) & _HALF
        return ((region << HALF_BITS | right) << HALF_BITS | left) << PAGE_LINE_BITS | line & LINE_IN_PAGE
