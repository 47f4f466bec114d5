"""A footprint: the lines around a miss that tend to follow it."""

from corewise.jit import Ints, component, inline
from corewise.learning.hashing import Random, mix
from corewise.machine.prefetcher import Access
from corewise.prefetchers.parts.table import LINE_ADDRESS_BITS, Table
from corewise.prefetchers.semantic.learner import NO_DECISION, NOTHING, Learner
from corewise.prefetchers.semantic.orders import BELOW, NEAR, Orders

REGIONS, REGION_BITS, TAG_BITS = 512, 4, 12
REGION_LINES = 1 << REGION_BITS
# A window has a bit for each line from `BEHIND` before a miss.
WINDOW, BEHIND = 40, 16
PATTERNS, WATCHED = 256, 256
# One miss in so many may take a pattern from another, and one in so many trains a pattern that has settled.
ADMISSION, SAMPLING, SETTLED = 4, 8, 15
CERTAIN, SURE, LIKELY, POSSIBLE = 31, 22, 12, 6
# Action n fetches the first n of the three grades.
GRADES, ACTIONS, FAVOURITE = 3, 4, 2


@component
class Neighbours:
    """Which lines of the latest regions have missed, and which have been asked for."""

    tags: Ints
    missed: Ints
    ordered: Ints

    def __init__(self) -> None:
        self.tags = Ints(REGIONS, TAG_BITS, signed=False)
        self.missed, self.ordered = (Ints(REGIONS, REGION_LINES, signed=False) for _ in range(2))

    @inline
    def note_miss(self, line: int) -> None:
        slot, bit = self._claim(line >> REGION_BITS), 1 << line % REGION_LINES
        if self.missed[slot] & bit:  # It has left the cache since, and so may its neighbours.
            self.missed[slot] = self.ordered[slot] = 0
        self.missed[slot] |= bit

    @inline
    def note_order(self, line: int) -> None:
        self.ordered[self._claim(line >> REGION_BITS)] |= 1 << line % REGION_LINES

    def around(self, line: int) -> tuple[int, int]:
        first, missed, ordered = line - BEHIND, 0, 0
        for region in range(first + WINDOW - 1 >> REGION_BITS, (first >> REGION_BITS) - 1, -1):
            hashed = mix(0, region)
            is_known = self.tags[hashed % REGIONS] == hashed >> 32 - TAG_BITS
            missed = missed << REGION_LINES | self.missed[hashed % REGIONS] * is_known
            ordered = ordered << REGION_LINES | self.ordered[hashed % REGIONS] * is_known
        window = (1 << WINDOW) - 1
        return missed >> first % REGION_LINES & window, ordered >> first % REGION_LINES & window

    @inline
    def _claim(self, region: int) -> int:
        hashed = mix(0, region)
        slot = hashed % REGIONS
        if self.tags[slot] != hashed >> 32 - TAG_BITS:
            self.tags[slot], self.missed[slot], self.ordered[slot] = hashed >> 32 - TAG_BITS, 0, 0
        return slot


@component
class Footprints:
    """A pattern belongs to a load and to whether the lines on either side have missed.

    A sampled miss is watched for 256 more, and then updates the chance of each line that had not yet missed.
    """

    learned = ("patterns.tags", "chances", "samples", "grades")

    learner: Learner
    orders: Orders
    random: Random
    first_state: int
    neighbours: Neighbours
    patterns: Table
    chances: Ints
    samples: Ints
    grades: Ints  # Windows of the lines that are sure, likely and possible.
    misses: int
    watched_patterns: Ints
    watched_lines: Ints
    watched_before: Ints

    def __init__(self, learner: Learner, orders: Orders, random: Random) -> None:
        self.learner, self.orders, self.random = learner, orders, random
        self.first_state, self.neighbours = learner.reserve(PATTERNS * ACTIONS), Neighbours()
        self.patterns = Table(PATTERNS, ways=8, tag_bits=12)
        self.chances = Ints(PATTERNS * WINDOW, CERTAIN.bit_length(), signed=False)
        self.samples, self.grades = (
            Ints(PATTERNS, SETTLED.bit_length(), signed=False),
            Ints(PATTERNS * GRADES, WINDOW, signed=False),
        )
        self.watched_patterns = Ints(WATCHED, PATTERNS.bit_length(), fill=-1)
        self.watched_lines = Ints(WATCHED, LINE_ADDRESS_BITS, signed=False)
        self.watched_before = Ints(WATCHED, WINDOW, signed=False)

    def on_miss(self, access: Access) -> None:
        self.neighbours.note_miss(access.line)
        missed, ordered = self.neighbours.around(access.line)
        key = mix(missed >> BEHIND - 1 & 0b101, 0 if access.is_fetch else access.ip)
        slot, draw = self.patterns.use(key), self.random.bits()
        if slot < 0 and draw % ADMISSION == 0 and not self.learner.frozen:
            slot = self._allocate(key)
        watch, self.misses = self.misses % WATCHED, self.misses + 1
        if self.watched_patterns[watch] >= 0 and not self.learner.frozen:
            self._train(self.watched_patterns[watch], self.watched_lines[watch], self.watched_before[watch])
        is_sampled = slot >= 0 and (self.samples[slot] < SETTLED or draw % SAMPLING == 0)
        self.watched_patterns[watch] = slot if is_sampled else -1
        self.watched_lines[watch], self.watched_before[watch] = access.line, missed
        if slot >= 0 and self.grades[slot * GRADES + GRADES - 1] & ~(missed | ordered):
            self._predict(access, slot, ~(missed | ordered))

    def _allocate(self, key: int) -> int:
        slot = self.patterns.insert(key)
        self.samples[slot] = 0
        for grade in range(GRADES):
            self.grades[slot * GRADES + grade] = 0
        for at in range(slot * WINDOW, (slot + 1) * WINDOW):
            self.chances[at] = 0
        self.learner.reset(self.first_state + slot * ACTIONS, ACTIONS, FAVOURITE)
        return slot

    def _train(self, slot: int, line: int, before: int) -> None:
        after, _ = self.neighbours.around(line)
        if not after >> BEHIND & 1:  # Its region has been forgotten.
            return
        samples = self.samples[slot] = min(self.samples[slot] + 1, SETTLED)
        # The first few samples count for more. Random rounding keeps the narrow counters unbiased.
        shift, rounding = 2 + (samples > SETTLED // 3) + (samples == SETTLED), self.random.bits()
        sure = likely = possible = 0
        for bit in range(WINDOW):
            chance = self.chances[slot * WINDOW + bit]
            error = (CERTAIN * (after >> bit & 1) - chance) * (1 - (before >> bit & 1))
            chance += error + rounding % (1 << shift) >> shift
            self.chances[slot * WINDOW + bit] = chance
            sure |= (chance >= SURE) << bit
            likely |= (chance >= LIKELY) << bit
            possible |= (chance >= POSSIBLE) << bit
        self.grades[slot * GRADES], self.grades[slot * GRADES + 1] = sure, likely
        self.grades[slot * GRADES + 2] = possible

    def _predict(self, access: Access, slot: int, fresh: int) -> None:
        state = self.first_state + slot * ACTIONS
        action = self.learner.choose(state, ACTIONS, 1.0)
        if action == NOTHING or self.orders.is_busy():
            return
        decision = self.learner.take(state + action, NO_DECISION)
        wanted = self.grades[slot * GRADES + action - 1] & fresh
        for turn in range(2, 2 * (WINDOW - BEHIND)):  # Nearest first.
            if wanted == 0:
                return
            delta = -(turn >> 1) if turn & 1 else turn >> 1
            if delta >= -BEHIND and wanted >> BEHIND + delta & 1:
                wanted ^= 1 << BEHIND + delta
                is_near = self.grades[slot * GRADES] >> BEHIND + delta & 1 and not access.is_fetch
                self.orders.place(access.machine, access.line + delta, NEAR if is_near else BELOW, decision)
                self.neighbours.note_order(access.line + delta)
