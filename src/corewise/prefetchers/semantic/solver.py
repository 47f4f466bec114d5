"""Finds the load whose value gave an address, from two of the addresses and the loads before each."""

from corewise.jit import component
from corewise.prefetchers.semantic.graph import MOST_SCALE, SCALE_SHIFT, UNIT_SCALE, scaled
from corewise.prefetchers.semantic.recent import ADDRESS_BITS, RECENT, RecentLoads

MOST_LAG = 2
LEAST_MASK_BITS, MOST_MASKED_SHIFT = 12, 6
FIELDS_BEFORE, FIELDS_AFTER = 64, 512
# How well a value explains an address, from worst to best.
UNRELATED, MASKED, NEARBY, SCALED = range(4)


@component
class Solver:
    """The base cancels in the difference between two addresses, which leaves the scale."""

    recent: RecentLoads
    earlier: RecentLoads
    earlier_address: int
    # The latest solution.
    slot: int
    lag: int
    scale: int
    bits: int
    is_pointer: bool

    def __init__(self, recent: RecentLoads) -> None:
        self.recent, self.earlier = recent, RecentLoads()

    def remember(self, address: int) -> None:
        self.earlier.copy(self.recent)
        self.earlier_address = address

    def solve(self, address: int) -> bool:
        """Of equals the oldest wins, since the others are copies of it."""
        recent, earlier, best = self.recent, self.earlier, UNRELATED
        for age in range(RECENT):
            slot, lag = recent.slot_of(age), 0
            while lag <= MOST_LAG and recent.find(recent.keys[slot], lag) != slot:
                lag += 1
            before = earlier.find(recent.keys[slot], lag) if lag <= MOST_LAG else -1
            # A variable that stays in one place cannot be read ahead.
            if before < 0 or earlier.addresses[before] == recent.addresses[slot]:
                continue
            fit, scale, bits = self._fit(address, recent.values[slot], earlier.values[before])
            if fit != UNRELATED and fit >= best:
                best, self.slot, self.lag = fit, slot, lag
                self.scale, self.bits = scale, bits
                self.is_pointer = _is_field(address, recent.values[slot])
        return best != UNRELATED

    def _fit(self, address: int, value: int, earlier_value: int) -> tuple[int, int, int]:
        """How well, and by which scale and bits.

        Small changes would fit by chance. A mask shows as low bits that agree while high ones do not.
        """
        moved, changed = address - self.earlier_address, value - earlier_value
        if changed == 0:
            return UNRELATED, 0, 0
        scale = ((moved << SCALE_SHIFT + 1) // changed + 1) // 2
        if 0 < scale <= MOST_SCALE:
            error = abs(
                scaled(value, scale, ADDRESS_BITS) - scaled(earlier_value, scale, ADDRESS_BITS) - moved
            )
            is_packed = scale < UNIT_SCALE and scale & scale - 1 == 0 and error < 8 and abs(moved) > 1024
            if (error == 0 and scale % UNIT_SCALE == 0 and abs(changed) > 8) or is_packed:
                return SCALED, scale, ADDRESS_BITS
        if _is_field(address, value):
            return NEARBY, UNIT_SCALE, ADDRESS_BITS
        for shift in range(MOST_MASKED_SHIFT + 1):
            wrapped, bits = (changed << shift) - moved >> shift, 0
            while wrapped != 0 and not wrapped >> bits & 1:
                bits += 1
            if bits >= LEAST_MASK_BITS and moved == (
                scaled(value, UNIT_SCALE << shift, bits) - scaled(earlier_value, UNIT_SCALE << shift, bits)
            ):
                return MASKED, UNIT_SCALE << shift, bits
        return UNRELATED, 0, 0


def _is_field(address: int, pointer: int) -> bool:
    return -FIELDS_BEFORE <= address - pointer < FIELDS_AFTER
