"""Finite resources, booked by interval: program order is not time order."""

from typing import Annotated

from corewise.jit import Ring, component, inline, out_of_line

_COUNT_BITS = 7
SPAN = 1024
NEVER = 1 << 62


@component
class Ports:
    """At most `width` uses in each cycle. It remembers `SPAN` cycles at a time."""

    width: int
    uses: Annotated[Ring, SPAN]

    def __init__(self, width: int) -> None:
        self.width = width
        self.uses = Ring(SPAN)

    @inline
    def book(self, cycle: int) -> int:
        """Take the first free port from `cycle` on, and return its cycle."""
        used = self.used(cycle)
        while used == self.width:
            cycle += 1
            used = self.used(cycle)
        self.uses[cycle] = (cycle << _COUNT_BITS) + used + 1
        return cycle

    @inline
    def used(self, cycle: int) -> int:
        count = self.uses[cycle] ^ cycle << _COUNT_BITS
        return 0 if count >> _COUNT_BITS else count


@component
class Bus:
    """Carries one thing at a time, each for `cycles`, which need not be whole."""

    cycles: float
    turns_per_cycle: float
    turns: Ports

    def __init__(self, cycles: float) -> None:
        self.cycles, self.turns_per_cycle, self.turns = cycles, 1 / cycles, Ports(1)

    @inline
    def book(self, cycle: int) -> int:
        """Take the first free turn from `cycle` on, and return when it starts."""
        wanted = int(cycle * self.turns_per_cycle)
        return cycle + int((self.turns.book(wanted) - wanted) * self.cycles + 0.5)

    def close(self, start: int, end: int) -> None:
        for turn in range(int(start * self.turns_per_cycle), int(end * self.turns_per_cycle)):
            if not self.turns.used(turn):
                self.turns.book(turn)

    def busy_share(self, cycle: int, turns: int) -> float:
        now, busy = int(cycle * self.turns_per_cycle), 0
        for turn in range(now - turns, now):
            busy += self.turns.used(turn)
        return busy / turns


@component
class Slots:
    """`capacity` entries, such as MSHRs, each held from a start to an end."""

    capacity: int
    booked: int
    starts: Ring
    ends: Ring
    latest_ends: Ring  # Of all the bookings up to each one, which often spares a count.

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.starts, self.ends, self.latest_ends = (Ring(4 * capacity + 64) for _ in range(3))

    @inline
    def book(self, start: int, end: int) -> None:
        self.starts[self.booked], self.ends[self.booked] = start, end
        self.latest_ends[self.booked] = max(self.latest_ends[self.booked - 1], end)
        self.booked += 1

    @inline
    def is_full(self, cycle: int) -> bool:
        return self.latest_ends[self.booked - self.capacity] > cycle and self.held(cycle) >= self.capacity

    @inline
    def first_free(self, cycle: int) -> int:
        while self.is_full(cycle):
            cycle = self._first_to_end(cycle)
        return cycle

    def occupancy(self, cycle: int) -> float:
        return min(self.held(cycle) / self.capacity, 1.0) if self.capacity else 1.0

    @out_of_line
    def held(self, cycle: int) -> int:
        self.ends[self.booked] = 0  # The oldest is about to be forgotten.
        return self.ends.count_spanning(self.starts, cycle)

    @out_of_line
    def _first_to_end(self, cycle: int) -> int:
        return self.ends.least_spanning(self.starts, cycle)


@component
class Blockage:
    """The latest interval in which a waiting request held up everything behind it."""

    start: int
    end: int

    def __init__(self) -> None:
        pass

    @inline
    def passed(self, cycle: int) -> int:
        return self.end if self.end > cycle >= self.start else cycle

    @inline
    def wait_for(self, slots: Slots, cycle: int) -> int:
        free = slots.first_free(cycle)
        self.hold(cycle, free)
        return free

    @inline
    def hold(self, start: int, end: int) -> None:
        if end > start:
            if not self.start <= start <= self.end:
                self.start = start
            self.end = end
