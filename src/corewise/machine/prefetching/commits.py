"""Loads in program order, each held back until it and all before it have completed."""

from corewise.jit import Ring, component, inline
from corewise.machine.bookings import NEVER
from corewise.machine.prefetcher import Commit

CAPACITY = 4096
_STORE, _MISSED, _SIZE_SHIFT = 1, 2, 2


@component
class Commits:
    added: int
    taken: int
    next_cycle: int
    cycles: Ring
    ips: Ring
    addresses: Ring
    values: Ring
    shapes: Ring

    def __init__(self) -> None:
        self.next_cycle = NEVER
        self.cycles, self.ips, self.addresses, self.values, self.shapes = (Ring(CAPACITY) for _ in range(5))

    @inline
    def push(
        self, cycle: int, ip: int, address: int, value: int, size: int, is_store: bool, missed: bool
    ) -> None:
        """When the queue is full the news is lost, which can only harm the prefetcher."""
        at = self.added
        if at - self.taken < CAPACITY:
            self.cycles[at] = max(cycle, self.cycles[at - 1])
            self.ips[at], self.addresses[at], self.values[at] = ip, address, value
            self.shapes[at] = size << _SIZE_SHIFT | missed * _MISSED | is_store * _STORE
            self.added, self.next_cycle = at + 1, self.cycles[self.taken]

    @inline
    def pop_into(self, commit: Commit) -> None:
        at, shape = self.taken, self.shapes[self.taken]
        commit.ip, commit.byte_address, commit.value = self.ips[at], self.addresses[at], self.values[at]
        commit.size, commit.is_store = shape >> _SIZE_SHIFT, shape & _STORE != 0
        commit.missed = shape & _MISSED != 0
        self.taken = at + 1
        self.next_cycle = self.cycles[at + 1] if at + 1 < self.added else NEVER
