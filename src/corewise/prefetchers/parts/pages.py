"""Lines within a 4 KiB page."""

from corewise.machine.memory.level import PAGE_LINE_BITS

PAGE_LINES = 1 << PAGE_LINE_BITS
DELTA_BITS = PAGE_LINE_BITS + 1


def page_of(line: int) -> int:
    return line >> PAGE_LINE_BITS


def offset_of(line: int) -> int:
    return line & PAGE_LINES - 1


def same_page(line: int, other: int) -> bool:
    return page_of(line) == page_of(other)


def signed_with(signature: int, delta: int, shift: int, bits: int) -> int:
    """A history of deltas with one more folded in, as sign and magnitude."""
    return (signature << shift ^ (delta if delta >= 0 else PAGE_LINES - delta)) & (1 << bits) - 1
