"""Stands between the machine and a prefetcher, and tells the ledger which load each request stems from."""

from corewise.jit import component
from corewise.machine.ledger import Ledger
from corewise.machine.prefetcher import Access, Commit, Eviction, Fill, Prefetcher, Reply, Value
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

    def on_commit(self, commit: Commit) -> None:
        outer = self._blame(self.profile.number_of(commit.ip))
        self.prefetcher.on_commit(commit)
        self._blame(outer)

    def on_reply(self, reply: Reply) -> None:
        outer = self._blame(self._cause_of(reply.line))
        self.prefetcher.on_reply(reply)
        self._blame(outer)

    def _blame(self, cause: int) -> int:
        outer, self.ledger.cause = self.ledger.cause, cause
        return outer

    def _cause_of(self, line: int) -> int:
        """What brought the line into the nearest cache that holds it."""
        requests = self.requests
        physical = requests.frames.physical(line) if requests.is_virtual else line
        for cache in (requests.cache, requests.next_cache, requests.last_cache):
            slot = cache.tags.find(physical)
            if slot >= 0:
                return cache.causes[slot]
        return 0
