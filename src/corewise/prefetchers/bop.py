from typing import ClassVar

from corewise.jit import Ints, component
from corewise.learning.hashing import hash_into
from corewise.machine.prefetcher import Access, Fill, Placement, Prefetcher, Presets
from corewise.prefetchers.parts.counters import saturated
from corewise.prefetchers.parts.limits import Entries, Size
from corewise.prefetchers.parts.pages import same_page

# Each is tried forwards and backwards.
DISTANCES = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 18, 20, 24, 30, 32, 36, 40)
MOST_SCORE, LOW_SCORE, MOST_ROUNDS = 31, 20, 100
KEPT_LINE_BITS, TAG_BITS, TIME_BITS = 18, 12, 12
DELAYED = 15
MOST_GAUGE, MOST_INTERVAL = 8191, 255
FEW_MSHRS, MOST_MSHRS = 1 / 16, 7 / 8


@component
class RecentRequests:
    """Two direct-mapped banks: lines whose prefetch has arrived, and lines seen `delay_cycles` ago."""

    bank_entries: int
    tags: Ints
    delay_cycles: int
    delayed_lines: Ints
    delayed_cycles: Ints
    pushed: int
    popped: int

    def __init__(self, bank_entries: int, delay_cycles: int) -> None:
        self.bank_entries, self.tags = bank_entries, Ints(2 * bank_entries, TAG_BITS, signed=False)
        self.delay_cycles = delay_cycles
        self.delayed_lines = Ints(DELAYED, KEPT_LINE_BITS, signed=False)
        self.delayed_cycles = Ints(DELAYED, TIME_BITS, signed=False)

    def has(self, line: int) -> bool:
        tag = self._tag(line)
        return self.tags[self._slot(line, 0)] == tag or self.tags[self._slot(line, 1)] == tag

    def add(self, line: int, bank: int) -> None:
        self.tags[self._slot(line, bank)] = self._tag(line)

    def add_later(self, line: int, cycle: int) -> None:
        if self.pushed - self.popped == DELAYED:
            self._pop()
        self.delayed_lines[self.pushed % DELAYED], self.delayed_cycles[self.pushed % DELAYED] = line, cycle
        self.pushed += 1

    def catch_up(self, cycle: int) -> None:
        while self.popped < self.pushed:
            if cycle - self.delayed_cycles[self.popped % DELAYED] & (1 << TIME_BITS) - 1 < self.delay_cycles:
                return
            self._pop()

    def _pop(self) -> None:
        self.add(self.delayed_lines[self.popped % DELAYED], 1)
        self.popped += 1

    def _slot(self, line: int, bank: int) -> int:
        line &= (1 << KEPT_LINE_BITS) - 1
        turn = hash_into(2 * self._tag(line) + bank, self.bank_entries)
        return bank * self.bank_entries + (line + turn) % self.bank_entries

    def _tag(self, line: int) -> int:
        return line >> KEPT_LINE_BITS - TAG_BITS & (1 << TAG_BITS) - 1


@component
class Bop(Prefetcher):
    """The best-offset prefetcher, as it won the second championship (Michaud, 2015 and 2016).

    Each miss, or first use of a prefetched line, tests one offset: it scores if the line that far back
    is among the recent requests, so that a prefetch from there would have been in time. The winner of a
    phase is the offset for the next, and a score of `bad_score` or less turns prefetching off. While the
    score is low and requests leave less than twice `burst_cycles` apart, fewer MSHRs may be used.
    Departure: the limits on MSHRs are shares, not counts.
    """

    placement = Placement("l2", "physical", trigger="misses")
    presets: ClassVar[Presets] = {"tuned": {"addresses": "virtual", "cross_pages": True}}

    bad_score: int
    burst_cycles: int
    cross_pages: bool
    recent: RecentRequests
    scores: Ints
    tests: int
    leader: int
    offset: int
    offset_score: int
    interval_cycles: int
    gauge: int
    last_cycle: int

    def __init__(
        self,
        bank_entries: Entries = 64,
        delay_cycles: Size = 60,
        bad_score: Size = 1,
        burst_cycles: Entries = 16,
        cross_pages: bool = False,
    ) -> None:
        if delay_cycles >= 1 << TIME_BITS:
            raise ValueError(f"delay_cycles must be less than {1 << TIME_BITS}")
        self.bad_score, self.burst_cycles, self.cross_pages = bad_score, burst_cycles, cross_pages
        self.recent = RecentRequests(bank_entries, delay_cycles)
        self.scores = Ints(2 * len(DISTANCES), MOST_SCORE.bit_length(), signed=False)
        self.offset, self.offset_score, self.gauge = 1, MOST_SCORE, MOST_GAUGE // 2

    def on_access(self, access: Access) -> None:
        if not access.hit:
            self._time_request(access.cycle)
        self.recent.catch_up(access.cycle)
        self._test_an_offset(access.line)
        line = access.line + self.offset
        if self.offset == 0:
            self.recent.add_later(access.line, access.cycle)
        elif self._reaches(access.line, line):
            has_room = access.machine.mshr_occupancy() < self._allowed_mshrs()
            if has_room:
                self.recent.add_later(access.line, access.cycle)
            if (has_room or self.offset_score > LOW_SCORE) and access.prefetch(line, 0 if has_room else 1):
                self._time_request(access.cycle)

    def on_fill(self, fill: Fill) -> None:
        if (fill.was_prefetch or self.offset == 0) and self._reaches(fill.line - self.offset, fill.line):
            self.recent.add(fill.line - self.offset, 0)

    def _test_an_offset(self, line: int) -> None:
        candidate = self.tests % len(self.scores)
        earlier = line - self._offset(candidate)
        if self._reaches(earlier, line) and self.recent.has(earlier):
            self.scores[candidate] += 1
            if self.scores[candidate] >= self.scores[self.leader]:
                self.leader = candidate
        self.tests += 1
        score, ends_round = self.scores[self.leader], candidate == len(self.scores) - 1
        if ends_round and (score == MOST_SCORE or self.tests == MOST_ROUNDS * len(self.scores)):
            self.offset = self._offset(self.leader) if score > self.bad_score else 0
            self.offset_score, self.tests, self.leader = score, 0, 0
            for each in range(len(self.scores)):
                self.scores[each] = 0

    def _time_request(self, cycle: int) -> None:
        """Follow the mean interval between requests to the next level, a step whenever a gauge overflows."""
        elapsed = saturated(cycle - self.last_cycle, (1 << TIME_BITS) - 1)
        gauge = self.gauge + elapsed - self.interval_cycles
        step = 1 if gauge > MOST_GAUGE else -1 if gauge < 0 else 0
        self.interval_cycles = saturated(self.interval_cycles + step, MOST_INTERVAL)
        self.gauge, self.last_cycle = saturated(gauge, MOST_GAUGE), max(cycle, self.last_cycle)

    def _allowed_mshrs(self) -> float:
        if self.offset_score > LOW_SCORE:
            return MOST_MSHRS
        slack = saturated(self.interval_cycles - self.burst_cycles, self.burst_cycles) / self.burst_cycles
        return FEW_MSHRS + (MOST_MSHRS - FEW_MSHRS) * slack

    def _offset(self, candidate: int) -> int:
        return DISTANCES[candidate // 2] * (-1 if candidate % 2 else 1)

    def _reaches(self, line: int, other: int) -> bool:
        return self.cross_pages or same_page(line, other)
