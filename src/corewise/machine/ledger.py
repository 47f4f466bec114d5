"""The accounts: one fate for every prefetch, one outcome for every demand. docs/metrics.md defines them."""

import enum

from corewise.jit import Int64s, Ring, component, inline
from corewise.learning.hashing import mix


class Fate(enum.IntEnum):
    DROPPED = 0
    REDUNDANT = 1
    TIMELY = 2
    LATE = 3
    EVICTED_UNUSED = 4
    PENDING = 5


class Outcome(enum.IntEnum):
    """Of an event. Any other demand is a hit on an older one's line."""

    HIT_PREFETCHED = 0
    SHORTER_WAIT = 1
    NON_TIMELY = 2
    MISS_NOT_PREFETCHED = 3


FATES = len(Fate)
# Issuer 0 is nobody. The last one takes over the prefetches that warm-up leaves unsettled.
ISSUERS = 16
WARM_UP_ISSUER = ISSUERS - 1
FARTHEST = 256
UNSENT_HORIZON_EVENTS = 128


@component
class Ledger:
    """An event is a demand that misses the L1D, or would have without a prefetch."""

    fates: Int64s
    outcomes: Int64s
    accesses: int
    events: int
    helped_access: int
    distances_in_accesses: Int64s
    distances_in_events: Int64s
    unsent_lines: Ring
    unsent_events: Ring
    # For a profile, which numbers the loads that cause requests.
    itemises: bool
    cause: int
    fates_by_cause: Int64s

    def __init__(self) -> None:
        self.fates = Int64s(ISSUERS * FATES)
        self.outcomes = Int64s(len(Outcome))
        self.distances_in_accesses, self.distances_in_events = Int64s(FARTHEST + 1), Int64s(FARTHEST + 1)
        self.unsent_lines, self.unsent_events = Ring(4096, fill=-1), Ring(4096)
        self.helped_access, self.fates_by_cause = -1, Int64s(0)

    @inline
    def settle(self, issuer: int, fate: int) -> None:
        """Of the request that is being made."""
        self.settle_earlier(issuer, fate, self.cause)

    @inline
    def settle_earlier(self, issuer: int, fate: int, cause: int) -> None:
        self.fates[issuer * FATES + fate] += 1
        if self.itemises and 0 < issuer < WARM_UP_ISSUER:
            self.fates_by_cause[cause * FATES + fate] += 1

    @inline
    def stamp(self) -> int:
        """Both clocks in one word, for a line to keep until its first use."""
        return (self.accesses & 0x7FFFFFFF) << 31 | self.events & 0x7FFFFFFF

    def settle_used(self, issuer: int, in_time: bool, stamp: int, cause: int) -> None:
        self.settle_earlier(issuer, Fate.TIMELY if in_time else Fate.LATE, cause)
        self.helped_access = self.accesses
        if issuer != WARM_UP_ISSUER:
            self.distances_in_accesses[min(self.accesses - (stamp >> 31) & 0x7FFFFFFF, FARTHEST)] += 1
            self.distances_in_events[min(self.events - stamp & 0x7FFFFFFF, FARTHEST)] += 1

    def note_unsent(self, line: int) -> None:
        self.unsent_lines[mix(0, line)], self.unsent_events[mix(0, line)] = line, self.events

    def outcome_of_miss(self, line: int) -> int:
        if self.helped_access == self.accesses:
            return Outcome.SHORTER_WAIT
        recent = self.events - self.unsent_events[mix(0, line)] <= UNSENT_HORIZON_EVENTS
        predicted = self.unsent_lines[mix(0, line)] == line and recent
        return Outcome.NON_TIMELY if predicted else Outcome.MISS_NOT_PREFETCHED
