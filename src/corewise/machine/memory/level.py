"""How the levels of memory speak to each other, and to whoever watches them."""

from corewise.jit import component, interface

LINE_BITS, PAGE_BITS = 6, 12
PAGE_LINE_BITS = PAGE_BITS - LINE_BITS
# Five levels of page tables translate 57 bits. Dropping the rest keeps every address positive.
ADDRESS_MASK = (1 << 57) - 1

# Kinds of request. Demands come first. A store asks the levels below for ownership.
LOAD, FETCH, STORE, OWNERSHIP, WALK, PREFETCH = range(6)

# What a look-up found: the line, the line on its way, a first use of either, or nothing.
HIT, MERGED, PREFETCHED, LATE, MISSED = range(5)


@interface
class Level:
    """A cache or DRAM. Lines are physical."""

    def read(self, line: int, cycle: int, kind: int) -> int:
        """Returns the cycle at which the line is passed up."""
        raise NotImplementedError

    def write_back(self, line: int, cycle: int) -> None:
        raise NotImplementedError

    def prefetch(self, line: int, cycle: int, issuer: int, levels_down: int, own: bool) -> int:
        """Fetch a line into this cache or a lower one. Returns the cycles that it waited on the way."""
        raise NotImplementedError

    def claim(self, line: int, cycle: int, missed_above: bool) -> None:
        """A demand has found a line above that a prefetch fetched through this level."""

    def displace(self, key: int, flags: int, slot: int, cycle: int) -> None:
        """A line has lost its slot, in a shared cache perhaps to another core."""


@interface
class Observer:
    def before_lookup(self, cycle: int, kind: int) -> None:
        pass

    def looked_up(self, line: int, cycle: int, kind: int, found: int) -> None:
        pass

    def filled(self, line: int, requested: int, arrives: int, kind: int) -> None:
        pass

    def evicted(self, line: int, cycle: int, unused_prefetch: bool) -> None:
        pass

    def loaded(self, cycle: int) -> None:
        """The current load has its value at `cycle`."""


@component
class Nobody(Observer):
    def __init__(self) -> None:
        pass
