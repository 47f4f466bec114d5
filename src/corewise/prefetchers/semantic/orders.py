"""Prefetches from the decision that wants them to the reward that they earn it."""

from corewise.jit import Ints, component, inline
from corewise.learning.hashing import mix
from corewise.machine.prefetcher import Access, MachineView, Reply
from corewise.prefetchers.parts.table import LINE_ADDRESS_BITS
from corewise.prefetchers.semantic.learner import CELL_BITS, DECISION_BITS, Learner

ORDERS, TAG_BITS, BACKLOG = 2048, 12, 64
SENT_PER_EVENT = 4
CYCLE_BITS, CYCLE_SHIFT, MOST_LATENCY = 14, 2, 511
# Where an order stands.
DONE, QUEUED, SENT, LATE, ARRIVED = range(5)
# Where its line is to go. One that is to be read cannot be cancelled.
BELOW, NEAR, TO_READ = range(3)


@component
class Orders:
    """A line earns the wait that it saves. One that is never used costs its bandwidth and its space."""

    learner: Learner
    memory_cycles: int
    idle_price: float
    busy_price: float
    space_cycles: float
    most_in_flight: int
    most_near: int
    busy_mshrs: float
    tags: Ints
    decisions: Ints
    stages: Ints
    is_below: Ints
    from_memory: Ints
    cells: Ints
    cycles: Ints  # When it was sent or, once it is late, how long before its use.
    latencies: Ints
    backlog_lines: Ints
    backlog_places: Ints
    queued: int
    dequeued: int
    is_refused: bool  # And so waits for a reply.
    in_flight: int
    near_in_flight: int
    replies: int
    utilisation: float

    def __init__(self, learner: Learner, memory_cycles: int, idle_price: float, busy_price: float, space_cycles: float,
                 most_in_flight: int, most_near: int, busy_mshrs: float) -> None:
        self.learner, self.memory_cycles, self.space_cycles = learner, memory_cycles, space_cycles
        self.idle_price, self.busy_price = idle_price, busy_price
        self.most_in_flight, self.most_near, self.busy_mshrs = most_in_flight, most_near, busy_mshrs
        self.tags, self.decisions = Ints(ORDERS, TAG_BITS, signed=False), Ints(ORDERS, DECISION_BITS, signed=False)
        self.stages, self.cycles = Ints(ORDERS, 3, signed=False), Ints(ORDERS, CYCLE_BITS, signed=False)
        self.cells, self.latencies = Ints(ORDERS, CELL_BITS, signed=False), Ints(ORDERS, MOST_LATENCY.bit_length(), signed=False)
        self.is_below, self.from_memory = Ints(ORDERS, 1, signed=False), Ints(ORDERS, 1, signed=False)
        self.backlog_lines = Ints(BACKLOG, LINE_ADDRESS_BITS, signed=False)
        self.backlog_places = Ints(BACKLOG, 2, signed=False)

    @inline
    def is_busy(self) -> bool:
        return self.queued - self.dequeued > BACKLOG // 4

    def place(self, machine: MachineView, line: int, place: int, decision: int) -> bool:
        """Whether a reply for the line is now to come."""
        slot = self._find(line)
        if slot >= 0 and self.stages[slot] != ARRIVED:
            return True
        is_old = slot >= 0 and self.learner.is_open(self.decisions[slot])
        if is_old and place != TO_READ and (place == BELOW or not self.is_below[slot]):
            return False
        if self.queued - self.dequeued == BACKLOG or (place != TO_READ and machine.is_resident(line)):
            return False
        if not is_old:
            slot = slot if slot >= 0 else self._victim(line)
            self.cells[slot] = self.learner.cell_of(decision)
            self.tags[slot], self.decisions[slot], self.stages[slot] = _tag(line), decision, QUEUED
        self.backlog_lines[self.queued % BACKLOG], self.backlog_places[self.queued % BACKLOG] = line, place
        self.queued += 1
        return True

    @inline
    def send(self, machine: MachineView, cycle: int) -> None:
        if self.queued > self.dequeued and self.in_flight < self.most_in_flight and not self.is_refused:
            self._send(machine, cycle)

    def _send(self, machine: MachineView, cycle: int) -> None:
        has_room = self.near_in_flight < self.most_near and machine.mshr_occupancy() < self.busy_mshrs
        for _ in range(min(SENT_PER_EVENT, self.queued - self.dequeued)):
            line, place = self.backlog_lines[self.dequeued % BACKLOG], self.backlog_places[self.dequeued % BACKLOG]
            slot = self._find(line)
            is_there = slot >= 0 and self.stages[slot] == ARRIVED
            is_below = place == BELOW or not (is_there or (has_room and self.near_in_flight < self.most_near))
            if not machine.request(line, int(is_below)):
                self.is_refused = self.in_flight > 0
                return
            self.dequeued += 1
            self.in_flight += 1
            self.near_in_flight += not is_below
            if slot >= 0:
                self.is_below[slot] = is_below
                if self.stages[slot] == QUEUED:
                    self.stages[slot], self.cycles[slot] = SENT, cycle >> CYCLE_SHIFT

    def on_reply(self, reply: Reply) -> None:
        self.in_flight, self.is_refused = self.in_flight - 1, False
        self.near_in_flight -= reply.levels_down == 0
        self.replies += reply.from_memory
        if reply.from_memory and self.replies % 16 == 0:
            self.utilisation += (reply.machine.dram_utilisation() - self.utilisation) / 8
        slot = self._find(reply.line)
        if slot < 0 or self.stages[slot] == QUEUED or self.stages[slot] == ARRIVED:
            return
        self.from_memory[slot] = reply.from_memory
        self.latencies[slot] = 0 if reply.redundant else min(reply.latency_cycles >> CYCLE_SHIFT, MOST_LATENCY)
        if self.stages[slot] == LATE:
            self._pay(slot, self._saved(slot, self.cycles[slot]))
            self.stages[slot] = DONE
        else:
            self._pay(slot, -self._cost(slot))
            self.stages[slot] = ARRIVED

    def on_miss(self, access: Access) -> None:
        slot = self._find(access.line)
        if slot < 0:
            return
        lead = ((access.issue_cycle >> CYCLE_SHIFT) - self.cycles[slot] + MOST_LATENCY) % (1 << CYCLE_BITS)
        lead = max(lead - MOST_LATENCY, 0)
        if self.stages[slot] == ARRIVED:
            self._pay(slot, self._saved(slot, lead) + self._cost(slot))
        if self.stages[slot] != LATE:
            self.cycles[slot], self.stages[slot] = lead, LATE if self.stages[slot] == SENT else DONE

    @inline
    def _pay(self, slot: int, cycles: float) -> None:
        self.learner.pay(self.decisions[slot], self.cells[slot], cycles)

    @inline
    def _saved(self, slot: int, lead: int) -> float:
        """Queueing that prefetches themselves cause is no saving, so the latency is capped."""
        latency = self.latencies[slot]
        return min(latency << CYCLE_SHIFT, self.memory_cycles) * min(lead / (latency + 1), 1.0)

    @inline
    def _cost(self, slot: int) -> float:
        if self.from_memory[slot]:
            return self.memory_cycles * (self.idle_price + self.busy_price * self.utilisation**3)
        return self.space_cycles if self.latencies[slot] else 0.0

    @inline
    def _find(self, line: int) -> int:
        slot, tag = mix(0, line) % ORDERS, _tag(line)
        slot ^= self.tags[slot] != tag or self.stages[slot] == DONE
        return slot if self.tags[slot] == tag and self.stages[slot] != DONE else -1

    @inline
    def _victim(self, line: int) -> int:
        slot = mix(0, line) % ORDERS
        return slot ^ (self._age(slot ^ 1) > self._age(slot))

    @inline
    def _age(self, slot: int) -> int:
        return 1 << DECISION_BITS if self.stages[slot] == DONE else self.learner.age(self.decisions[slot])


@inline
def _tag(line: int) -> int:
    return mix(0, line) >> 32 - TAG_BITS
