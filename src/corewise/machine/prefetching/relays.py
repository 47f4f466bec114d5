"""Observers that pass on what they see."""

from corewise.jit import component
from corewise.machine.memory.level import MISSED, Observer


@component
class InstructionMisses(Observer):
    """Shows the misses of the L1I to a prefetcher at the L1D."""

    observer: Observer

    def __init__(self, observer: Observer) -> None:
        self.observer = observer

    def looked_up(self, line: int, cycle: int, kind: int, found: int) -> None:
        if found == MISSED:
            self.observer.looked_up(line, cycle, kind, found)


@component
class Both(Observer):
    """Two observers of one cache."""

    first: Observer
    second: Observer

    def __init__(self, first: Observer, second: Observer) -> None:
        self.first, self.second = first, second

    def before_lookup(self, cycle: int, kind: int) -> None:
        self.first.before_lookup(cycle, kind)
        self.second.before_lookup(cycle, kind)

    def looked_up(self, line: int, cycle: int, kind: int, found: int) -> None:
        self.first.looked_up(line, cycle, kind, found)
        self.second.looked_up(line, cycle, kind, found)

    def filled(self, line: int, requested: int, arrives: int, kind: int) -> None:
        self.first.filled(line, requested, arrives, kind)
        self.second.filled(line, requested, arrives, kind)

    def evicted(self, line: int, cycle: int, unused_prefetch: bool) -> None:
        self.first.evicted(line, cycle, unused_prefetch)
        self.second.evicted(line, cycle, unused_prefetch)

    def loaded(self, cycle: int) -> None:
        self.first.loaded(cycle)
        self.second.loaded(cycle)
