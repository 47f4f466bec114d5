"""A buffer that feeds a burst of predictions to the cache a few at a time."""

from corewise.jit import Ints, component
from corewise.machine.prefetcher import Access
from corewise.prefetchers.parts.table import LINE_ADDRESS_BITS


@component
class Backlog:
    """When it is full the oldest line is forgotten."""

    per_access: int
    lines: Ints
    added: int
    sent: int

    def __init__(self, entries: int, per_access: int) -> None:
        self.per_access, self.lines = per_access, Ints(entries, LINE_ADDRESS_BITS)

    def add(self, line: int) -> None:
        self.lines[self.added % len(self.lines)] = line
        self.added += 1
        self.sent = max(self.sent, self.added - len(self.lines))

    def send(self, access: Access) -> None:
        """A line that the cache drops is tried again at the next access."""
        for _ in range(min(self.per_access, self.added - self.sent)):
            if not access.prefetch(self.lines[self.sent % len(self.lines)]):
                break
            self.sent += 1
