"""An in-order stage of width w is a clock that advances 1/w of a cycle for each instruction."""

TICK_BITS = 16
LAST_TICK = (1 << TICK_BITS) - 1


def step_of(width: int) -> int:
    """Rounded up, so that no more than `width` steps fit in a cycle."""
    return -(-(1 << TICK_BITS) // width)
