from typing import ClassVar

from corewise.jit import Ints, component
from corewise.learning.hashing import Random
from corewise.machine.prefetcher import Access, Placement, Prefetcher, Presets
from corewise.prefetchers.parts.counters import saturated
from corewise.prefetchers.parts.limits import Degree, Entries
from corewise.prefetchers.parts.table import LINE_ADDRESS_BITS, Table

PAIRS_PER_LINE = 12
LOADS, SAMPLES, SECOND_CHANCES, BUFFERED = 512, 512, 64, 256
SECOND_CHANCE_EVENTS, TIME_BITS = 512, 32
# Each load has four counters. The first three also have a wider one for all loads together.
REUSE, PATTERN, STRICT_PATTERN, SAMPLE_RATE, COUNTERS = range(5)
NEUTRAL, SURE, MOST = 8, 14, 15
ALL_NEUTRAL, ALL_MOST = 64, 127


@component
class Triangel(Prefetcher):
    """Triangel (Ainsworth and Mukhanov, 2024).

    Pairs of lines that one load misses in turn are kept in `ways` ways of the last-level cache. Random
    samples of them show whether a load's lines return within the table's reach, and with the same
    successor, or one that comes soon after. Only such loads store pairs and prefetch. The surer ones follow
    `degree` pairs, and the surest pair each line with the next but one. A buffer stops repeated requests.
    Departures: the ways are fixed, where the paper's duel chooses from none to eight as it runs; reading a
    pair takes no time; pairs are replaced by LRU; and a successor has 42 bits, not 31, yet 12 fit in a line.
    """

    placement = Placement("l2", "physical", trigger="misses")
    presets: ClassVar[Presets] = {"dpc4": {"llc_sets": 4096, "ways": 4}}

    ways: int
    degree: int
    random: Random
    events: int
    loads: Table
    last_lines: Ints
    earlier_lines: Ints
    clocks: Ints
    skips_one: Ints
    counters: Ints
    overall: Ints
    samples: Table
    sample_loads: Ints
    sample_successors: Ints
    sample_clocks: Ints
    sample_reused: Ints
    chances: Table
    chance_loads: Ints
    chance_events: Ints
    pairs: Table
    successors: Ints
    confirmed: Ints
    buffer: Table

    def __init__(self, ways: Degree = 8, llc_sets: Entries = 2048, degree: Degree = 4, seed: int = 0) -> None:
        self.ways, self.degree, self.random = ways, degree, Random(seed)
        load_bits, pairs = (LOADS - 1).bit_length(), ways * llc_sets * PAIRS_PER_LINE
        self.loads = Table(LOADS, ways=16, tag_bits=10)
        self.last_lines, self.earlier_lines = Ints(LOADS, LINE_ADDRESS_BITS), Ints(LOADS, LINE_ADDRESS_BITS)
        self.clocks, self.skips_one = Ints(LOADS, TIME_BITS, signed=False), Ints(LOADS, 1, signed=False)
        self.counters = Ints(LOADS * COUNTERS, 4, signed=False)
        self.overall = Ints(SAMPLE_RATE, 7, fill=ALL_NEUTRAL, signed=False)
        self.samples = Table(SAMPLES, ways=2, tag_bits=22)
        self.sample_loads = Ints(SAMPLES, load_bits, signed=False)
        self.sample_successors = Ints(SAMPLES, LINE_ADDRESS_BITS)
        self.sample_clocks = Ints(SAMPLES, TIME_BITS, signed=False)
        self.sample_reused = Ints(SAMPLES, 1, signed=False)
        self.chances = Table(SECOND_CHANCES, ways=2, tag_bits=22)
        self.chance_loads = Ints(SECOND_CHANCES, load_bits, signed=False)
        self.chance_events = Ints(SECOND_CHANCES, TIME_BITS, signed=False)
        self.pairs = Table(pairs, PAIRS_PER_LINE, tag_bits=10)
        self.successors, self.confirmed = Ints(pairs, LINE_ADDRESS_BITS), Ints(pairs, 1, signed=False)
        self.buffer = Table(BUFFERED, ways=2, tag_bits=22)

    @property
    def reserved_ways(self) -> int:
        return self.ways

    def on_access(self, access: Access) -> None:
        self.events += 1
        load = self.loads.use(access.ip)
        if load < 0:
            if self.overall.minimum(0, len(self.overall)) > ALL_NEUTRAL or self._by_chance(NEUTRAL):
                self._admit(access)
            return
        if access.line == self.last_lines[load]:
            return
        if self.counters[load * COUNTERS + STRICT_PATTERN] >= SURE:
            self.skips_one[load] = 1
        elif self.counters[load * COUNTERS + PATTERN] < NEUTRAL:
            self.skips_one[load] = 0
        self._redeem_second_chance(load, access.line)
        self._sample(access, load)
        if self._passes(load, REUSE) and self._passes(load, PATTERN):
            self._store(
                self.earlier_lines[load] if self.skips_one[load] else self.last_lines[load], access.line
            )
            self._follow(access, self.degree if self._passes(load, STRICT_PATTERN) else 1)
        self.earlier_lines[load], self.last_lines[load] = self.last_lines[load], access.line
        self.clocks[load] += 1

    def _admit(self, access: Access) -> None:
        load = self.loads.insert(access.ip)
        self.last_lines[load], self.earlier_lines[load], self.skips_one[load] = access.line, access.line, 0
        for counter in range(load * COUNTERS, (load + 1) * COUNTERS):
            self.counters[counter] = NEUTRAL

    def _sample(self, access: Access, load: int) -> None:
        sample = self.samples.find(self.last_lines[load])
        if sample >= 0 and self.sample_loads[sample] == load:
            if self._age(sample) < len(self.successors):
                self._add(load, REUSE, 1)
            elif not self.sample_reused[sample]:
                self._add(load, REUSE, -1)
            if self.sample_successors[sample] == access.line:
                self._judge_pattern(load, True)
            elif not access.machine.is_resident(self.sample_successors[sample]):
                self._give_second_chance(load, self.sample_successors[sample])
            self.sample_successors[sample], self.sample_reused[sample] = access.line, 1
        elif sample < 0 and self._by_chance(self.counters[load * COUNTERS + SAMPLE_RATE]):
            victim = self.samples.victim(self.last_lines[load])
            if self.samples.is_valid(victim):
                is_stale, was_reused = self._age(victim) > len(self.successors), self.sample_reused[victim]
                if is_stale and not was_reused:
                    self._add(self.sample_loads[victim], REUSE, -1)
                self._add(load, SAMPLE_RATE, 1 if is_stale else was_reused - 1)
            sample = self.samples.insert(self.last_lines[load])
            self.sample_loads[sample], self.sample_successors[sample] = load, access.line
            self.sample_clocks[sample], self.sample_reused[sample] = self.clocks[load], 0

    def _give_second_chance(self, load: int, line: int) -> None:
        victim = self.chances.victim(line)
        if self.chances.is_valid(victim):
            self._judge_pattern(self.chance_loads[victim], False)
        chance = self.chances.insert(line)
        self.chance_loads[chance], self.chance_events[chance] = load, self.events

    def _redeem_second_chance(self, load: int, line: int) -> None:
        chance = self.chances.find(line)
        if chance >= 0:
            self.chances.remove(chance)
            in_time = (self.events - self.chance_events[chance]) % (1 << TIME_BITS) < SECOND_CHANCE_EVENTS
            if not in_time or self.chance_loads[chance] == load:
                self._judge_pattern(self.chance_loads[chance], in_time)

    def _store(self, line: int, successor: int) -> None:
        pair = self.pairs.use(line)
        if pair < 0:
            pair = self.pairs.insert(line)
            self.successors[pair], self.confirmed[pair] = successor, 0
        else:
            is_same = self.successors[pair] == successor
            if not self.confirmed[pair]:
                self.successors[pair] = successor
            self.confirmed[pair] = int(is_same)

    def _follow(self, access: Access, degree: int) -> None:
        line = access.line
        for _ in range(degree):
            pair = self.pairs.use(line)
            if pair < 0:
                return
            if self.buffer.find(line) < 0 and access.prefetch(self.successors[pair]):
                self.buffer.insert(line)
            line = self.successors[pair]

    def _judge_pattern(self, load: int, held: bool) -> None:
        """The counters rise above accuracies of two thirds and five sixths."""
        self._add(load, PATTERN, 1 if held else -2)
        self._add(load, STRICT_PATTERN, 1 if held else -5)

    def _add(self, load: int, counter: int, step: int) -> None:
        slot = load * COUNTERS + counter
        self.counters[slot] = saturated(self.counters[slot] + step, MOST)
        if counter != SAMPLE_RATE:
            self.overall[counter] = saturated(self.overall[counter] + step, ALL_MOST)

    def _passes(self, load: int, counter: int) -> bool:
        """A new load has the benefit of the doubt while the others do well."""
        return self.counters[load * COUNTERS + counter] + int(self.overall[counter] > ALL_NEUTRAL) > NEUTRAL

    def _age(self, sample: int) -> int:
        return (self.clocks[self.sample_loads[sample]] - self.sample_clocks[sample]) % (1 << TIME_BITS)

    def _by_chance(self, rate: int) -> bool:
        """At the neutral rate, a sample lasts about as long as a pair does."""
        return self.random.below(len(self.successors)) < SAMPLES << rate >> NEUTRAL
