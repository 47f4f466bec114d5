from typing import Annotated, ClassVar

from annotated_types import Interval

from corewise.jit import Ints, component
from corewise.learning.exploration import EpsilonGreedy
from corewise.learning.hashing import Random
from corewise.learning.temporal_difference import moved_towards
from corewise.machine.prefetcher import Access, Placement, Prefetcher, Presets
from corewise.prefetchers.parts.bell import Bell
from corewise.prefetchers.parts.counters import saturated
from corewise.prefetchers.parts.history import History
from corewise.prefetchers.parts.limits import (
    BranchBits,
    Degree,
    DeltaBits,
    Distance,
    Entries,
    Fraction,
    Levels,
    LinksPerEntry,
    Reward,
    Size,
)
from corewise.prefetchers.parts.links import NO_LINK, Links
from corewise.prefetchers.parts.predictions import SETTLED, Predictions
from corewise.prefetchers.parts.recent import RecentLines
from corewise.prefetchers.parts.reducer import MERGE_CHANCE, Reducer
from corewise.prefetchers.parts.table import LINE_ADDRESS_BITS

POINT = 1 / 128  # Scores are whole points in a byte.
PEAK_POINTS = 8
CROWDED = 15
FOR_PELED = {
    **{"peak": 8, "farthest": 48, "floor": 0.6},
    **{"confident_points": 32, "penalty_points": 1, "queue_entries": 256},
}


@component
class Context(Prefetcher):
    """The contextual bandit of Peled, Mannor, Weiser and Etsion (2015).

    The reducer picks the attributes that make an access's context. Earlier contexts in the history
    queue are linked to this line. The context's best links are predicted, and wait in the prefetch
    queue for the bell's reward. A prediction that explores, scores too low, repeats a recent one or
    finds the MSHRs busy is a shadow prefetch: it earns its reward but is not sent.

    The paper's full text was not available, so the reward's formula, the reducer's rules and the
    exploration rate are ours. The defaults are tuned; `preset=paper` has the paper's triggers,
    window and queue.
    """

    placement = Placement(trigger="misses", stores=True)
    presets: ClassVar[Presets] = {
        "paper": {
            **{"trigger": "all", "levels": 2, "samples": 2, "degree": 4, "filter_entries": 0},
            **{"nearest": 18, "peak": 30, "farthest": 50, "floor": 0, "early": -0.125, "queue_entries": 128},
        },
        "peled": FOR_PELED | {"entries": 6144},
        "peled-large": FOR_PELED | {"entries": 43520},
    }
    learned = ("links", "crowding", "reducer")

    frozen: bool
    degree: int
    samples: int
    confident: float
    penalty: float
    busy_mshrs: float
    adapts: bool
    bell: Bell
    history: History
    reducer: Reducer
    links: Links
    crowding: Ints
    past_contexts: Ints
    past_lines: Ints
    predictions: Predictions
    recent: RecentLines
    exploration: EpsilonGreedy
    time: int
    hit_rate: float

    def __init__(
        self,
        entries: Entries = 2048,
        links: LinksPerEntry = 4,
        delta_bits: DeltaBits = 8,
        reducer_entries: Entries = 16384,
        without: str = "",
        levels: Levels = 1,
        branch_bits: BranchBits = 4,
        adapt: bool = True,
        queue_entries: Annotated[int, Interval(ge=1, le=4096)] = 512,
        samples: Degree = 4,
        degree: Degree = 8,
        confident_points: Annotated[int, Interval(ge=-128, le=127)] = 8,
        penalty_points: Annotated[int, Interval(ge=0, le=127)] = 2,
        nearest: Distance = 0,
        peak: Distance = 16,
        farthest: Distance = 64,
        floor: Fraction = 0.0,
        early: Reward = 0.3,
        epsilon: Fraction = 0.2,
        busy_mshrs: Fraction = 1.0,
        filter_entries: Size = 1024,
        seed: int = 0,
    ) -> None:
        self.degree, self.samples, self.busy_mshrs = degree, samples, busy_mshrs
        self.confident, self.penalty = confident_points * POINT, penalty_points * POINT
        self.bell, self.history = Bell(nearest, peak, farthest, floor, early), History(128, without)
        self.reducer, self.adapts = Reducer(self.history, reducer_entries, levels, branch_bits), adapt
        self.uses = self.history.parts
        self.links = Links(entries, links, delta_bits, score_bits=8)
        self.crowding = Ints(entries, CROWDED.bit_length(), signed=False)
        self.past_contexts = Ints(farthest + 1, bits=32, signed=False)
        self.past_lines = Ints(farthest + 1, LINE_ADDRESS_BITS)
        self.predictions = Predictions(queue_entries, self.links)
        self.recent = RecentLines(filter_entries)
        self.exploration = EpsilonGreedy(Random(seed), epsilon)

    def on_access(self, access: Access) -> None:
        self.time += 1
        self.history.observe(access)
        context = self._reduced_context()
        self._feed_back(access.line)
        if not self.frozen:
            self._collect(context, access.line)
        if self.links.owns(context):
            self._predict(access, self.links.first_link(context))

    def _reduced_context(self) -> int:
        """A context that is crowded with links and trusts none is split; one never seen is merged."""
        links, context = self.links, self.reducer.context()
        if self.frozen or not self.adapts:
            return context
        if links.owns(context):
            best = links.best(links.first_link(context))
            trusts_none = best < 0 or links.score(best) < self.confident
            if trusts_none and self.crowding[links.entry(context)] == CROWDED:
                self.reducer.adjust(1)
        elif self.exploration.random.uniform() < MERGE_CHANCE:
            self.reducer.adjust(-1)
        return context

    def _feed_back(self, line: int) -> None:
        slot = self.predictions.find(line)
        while slot >= 0:
            depth = self.predictions.settle(slot, self.time)
            points = self.bell.rewards[depth] * PEAK_POINTS if depth <= self.bell.farthest else -1.0
            self._reward(slot, points * POINT)
            slot = self.predictions.find(line)

    def _reward(self, slot: int, reward: float) -> None:
        link = self.predictions.link(slot)
        if link >= 0 and not self.frozen:
            self.links.set_score(link, self.links.score(link) + reward)
        self.hit_rate = moved_towards(self.hit_rate, reward > 0, 0.01)

    def _collect(self, context: int, line: int) -> None:
        length, nearest = len(self.past_lines), self.bell.nearest
        for _ in range(self.samples):
            depth = nearest + 1 + self.exploration.random.below(self.bell.farthest - nearest)
            past = (self.time - depth) % length
            if self.links.can_hold(line - self.past_lines[past]):
                self._link(self.past_contexts[past], line - self.past_lines[past])
        self.past_contexts[self.time % length], self.past_lines[self.time % length] = context, line

    def _link(self, context: int, delta: int) -> None:
        links, first, entry = self.links, self.links.first_link(context), self.links.entry(context)
        if not links.owns(context):
            links.claim(context)
            self.crowding[entry] = 0
        known, weakest = links.find(first, delta) >= 0, links.weakest(first)
        self.crowding[entry] = saturated(self.crowding[entry] + (-1 if known else 1), CROWDED)
        if not known and links.score(weakest) <= 0:
            links.put(weakest, delta, 0.0)

    def _predict(self, access: Access, first: int) -> None:
        links, predicted = self.links, 0
        busy = self.busy_mshrs < 1 and access.machine.mshr_occupancy() >= self.busy_mshrs
        for _ in range(1 + int(self.hit_rate * (self.degree - 1) + 0.5)):
            link = links.best(first, predicted)
            if link < 0:
                break
            predicted |= 1 << link - first
            self._queue(access, link, links.score(link) >= self.confident and not busy)
        if not self.frozen and self.exploration.explores(1.05 - self.hit_rate):
            link = first + self.exploration.random.below(links.width)
            if links.deltas[link] != NO_LINK and not predicted >> link - first & 1:
                self._queue(access, link, False)

    def _queue(self, access: Access, link: int, real: bool) -> None:
        if self.predictions.lines[self.predictions.oldest] != SETTLED:
            self._reward(self.predictions.oldest, -self.penalty)
        self.predictions.add(access.line, link, self.time)
        line = access.line + self.links.deltas[link]
        if not real or self.recent.has(line, self.time):
            access.shadow(line)
        elif access.prefetch(line):
            self.recent.add(line, self.time)
