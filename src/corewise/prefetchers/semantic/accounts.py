"""What each prefetch earns: the wait that it saves, or if it is not used, less than nothing."""

from corewise.jit import Ints, component, inline
from corewise.learning.hashing import mix
from corewise.machine.prefetcher import Access, Reply
from corewise.prefetchers.semantic.learner import CELL_BITS, DECISION_BITS, Learner

ACCOUNTS, TAG_BITS = 2048, 12
# Times are in ticks of four cycles.
TICK_SHIFT, TICK_BITS, MOST_LATENCY = 2, 14, 511
CLOSED, QUEUED, SENT, LATE, ARRIVED = range(5)
SPACE_CYCLES = 3.0
# A line pays for its space with its reward, all of it by the time that any line might be used by chance.
PATIENCE_MISSES, ERA_BITS = 8192, 8
UTILISATION_PERIOD, UTILISATION_MEMORY = 16, 8


@component
class Accounts:
    """An account for each line that has been asked for, in sets of two.

    A line is charged when it arrives. Its first use refunds that, since a demand would have cost the same.
    """

    learner: Learner
    memory_cycles: int
    idle_price: float
    busy_price: float
    replies: int
    misses: int
    utilisation: float
    tags: Ints
    eras: Ints
    decisions: Ints
    cells: Ints
    stages: Ints
    is_below: Ints
    from_memory: Ints
    ticks: Ints  # When it was sent or, once it is late, how long before its use.
    latencies: Ints

    def __init__(self, learner: Learner, memory_cycles: int, idle_price: float, busy_price: float) -> None:
        self.learner, self.memory_cycles = learner, memory_cycles
        self.idle_price, self.busy_price = idle_price, busy_price
        self.tags, self.decisions, self.cells, self.stages, self.is_below, self.from_memory, self.ticks = (
            Ints(ACCOUNTS, bits, signed=False)
            for bits in (TAG_BITS, DECISION_BITS, CELL_BITS, 3, 1, 1, TICK_BITS)
        )
        self.eras = Ints(ACCOUNTS, ERA_BITS, signed=False)
        self.latencies = Ints(ACCOUNTS, MOST_LATENCY.bit_length(), signed=False)

    @inline
    def find(self, line: int) -> int:
        slot, tag = mix(0, line) % ACCOUNTS, _tag(line)
        slot ^= self.tags[slot] != tag or self.stages[slot] == CLOSED
        return slot if self.tags[slot] == tag and self.stages[slot] != CLOSED else -1

    @inline
    def open(self, line: int, decision: int) -> None:
        slot = self.find(line)
        if slot < 0:
            slot = mix(0, line) % ACCOUNTS
            slot ^= self._age(slot ^ 1) > self._age(slot)
        self.tags[slot], self.stages[slot] = _tag(line), QUEUED
        self.eras[slot] = self.misses >> ERA_BITS
        self.decisions[slot], self.cells[slot] = decision, self.learner.cell_of(decision)

    @inline
    def note_sent(self, slot: int, is_below: bool, cycle: int) -> None:
        self.is_below[slot] = is_below
        if self.stages[slot] == QUEUED:
            self.stages[slot], self.ticks[slot] = SENT, cycle >> TICK_SHIFT

    def on_reply(self, reply: Reply) -> None:
        self.replies += reply.from_memory
        if reply.from_memory and self.replies % UTILISATION_PERIOD == 0:
            self.utilisation += (reply.machine.dram_utilisation() - self.utilisation) / UTILISATION_MEMORY
        slot = self.find(reply.line)
        if slot < 0 or self.stages[slot] == QUEUED or self.stages[slot] == ARRIVED:
            return
        self.from_memory[slot] = reply.from_memory
        self.latencies[slot] = 0 if reply.redundant else min(reply.latency_cycles >> TICK_SHIFT, MOST_LATENCY)
        is_late = self.stages[slot] == LATE
        self._pay(slot, self._saved(slot, self.ticks[slot]) if is_late else -self._cost(slot))
        self.stages[slot] = CLOSED if is_late else ARRIVED

    def on_miss(self, access: Access) -> None:
        slot, self.misses = self.find(access.line), self.misses + 1
        if slot < 0 or self.stages[slot] == LATE:
            return
        # The demand may have come first, so the clock is read from a little before the request.
        lead = ((access.issue_cycle >> TICK_SHIFT) - self.ticks[slot] + MOST_LATENCY) % (1 << TICK_BITS)
        lead = max(lead - MOST_LATENCY, 0)
        if self.stages[slot] == ARRIVED:
            waited = ((self.misses >> ERA_BITS) - self.eras[slot]) % (1 << ERA_BITS) << ERA_BITS
            self._pay(
                slot, (self._saved(slot, lead) + self._cost(slot)) * max(0.0, 1 - waited / PATIENCE_MISSES)
            )
        self.ticks[slot], self.stages[slot] = lead, LATE if self.stages[slot] == SENT else CLOSED

    @inline
    def _pay(self, slot: int, cycles: float) -> None:
        self.learner.reward(self.decisions[slot], self.cells[slot], cycles)

    @inline
    def _saved(self, slot: int, lead: int) -> float:
        """Queueing that prefetches themselves cause is no saving, so the latency is capped."""
        latency = self.latencies[slot]
        return min(latency << TICK_SHIFT, self.memory_cycles) * min(lead / (latency + 1), 1.0)

    @inline
    def _cost(self, slot: int) -> float:
        if self.from_memory[slot]:
            busy = self.utilisation
            return self.memory_cycles * (self.idle_price + self.busy_price * busy * busy * busy)
        return SPACE_CYCLES if self.latencies[slot] else 0.0

    @inline
    def _age(self, slot: int) -> int:
        return 1 << DECISION_BITS if self.stages[slot] == CLOSED else self.learner.age(self.decisions[slot])


@inline
def _tag(line: int) -> int:
    return mix(0, line) >> 32 - TAG_BITS
