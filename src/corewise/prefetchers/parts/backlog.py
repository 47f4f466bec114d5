"""A buffer that feeds a burst of predictions to the cache a few at a time."""

from corewise.jit import Ints, component
from corewise.machine.prefetcher import Access
from corewise.prefetchers.parts.table import LINE_ADDRESS_BITS


@component
class Backlog:
    """When it is full the oldest line is forgotten. It waits while `busy_mshrs` of the MSHRs are in use."""

    per_access: int
    busy_mshrs: float
    lines: Ints
    added: int
    sent: int

    def __init__(self, entries: int, per_access: int, busy_mshrs: float) -> None:
        self.busy_mshrs = busy_mshrs
        self.per_access, self.lines = per_access, Ints(entries, LINE_ADDRESS_BITS)

    def add(self, line: int) -> None:
        self.lines[self.added % len(self.lines)] = line
        self.added += 1
        self.sent = max(self.sent, self.added - len(self.lines))

    def send(self, access: Access) -> None:
        """A line that the cache drops is tried again at the next access."""
        may_wait = self.sent < self.added and self.busy_mshrs < 1
        if may_wait and access.machine.mshr_occupancy() >= self.busy_mshrs:
            return
        for _ in range(min(self.per_access, self.added - self.sent)):
            if not access.prefetch(self.lines[self.sent % len(self.lines)]):
                break
            self.sent += 1
