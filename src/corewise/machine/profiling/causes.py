"""Stands between the machine and a prefetcher, and tells the ledger which load each request stems from."""

from corewise.jit import component
from corewise.machine.ledger import Ledger
from corewise.machine.prefetcher import Access, Eviction, Fill, Prefetcher, Value
from corewise.machine.prefetching.attachment import Attachment
from corewise.machine.prefetching.requests import Requests
from corewise.machine.profiling.loads import LoadProfile


@component
class Traced(Prefetcher):
    """Hooks nest when a request reaches another prefetcher's cache, so each restores the cause it found."""

    prefetcher: Prefetcher
    requests: Requests
    profile: LoadProfile
    ledger: Ledger

    def __init__(self, attachment: Attachment, profile: LoadProfile) -> None:
        self.prefetcher, self.requests = attachment.prefetcher, attachment.requests
        self.profile, self.ledger = profile, profile.ledger

    def on_access(self, access: Access) -> None:
        outer = self._blame(self.ledger.cause if access.is_prefetch else self.profile.number_of(access.ip))
        self.prefetcher.on_access(access)
        self._blame(outer)

    def on_fill(self, fill: Fill) -> None:
        outer = self._blame(self._cause_of(fill.line))
        self.prefetcher.on_fill(fill)
        self._blame(outer)

    def on_evict(self, eviction: Eviction) -> None:
        outer = self._blame(0)
        self.prefetcher.on_evict(eviction)
        self._blame(outer)

    def on_value(self, load: Value) -> None:
        outer = self._blame(self.profile.number_of(load.ip))
        self.prefetcher.on_value(load)
        self._blame(outer)

    def _blame(self, cause: int) -> int:
        outer, self.ledger.cause = self.ledger.cause, cause
        return outer

    def _cause_of(self, line: int) -> int:
        requests = self.requests
        slot = requests.cache.tags.find(requests.frames.physical(line) if requests.is_virtual else line)
        return requests.cache.causes[slot] if slot >= 0 else 0
