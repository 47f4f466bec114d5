"""A delta: the stride between one load's misses, repeated some way ahead."""

from corewise.jit import Ints, component
from corewise.machine.memory.level import LINE_BITS
from corewise.machine.prefetcher import Access
from corewise.prefetchers.parts.counters import vote_for
from corewise.prefetchers.parts.table import Table
from corewise.prefetchers.semantic.learner import HELD_BOLDNESS, NO_DECISION, NOTHING, Learner
from corewise.prefetchers.semantic.orders import NEAR, Orders
from corewise.traces.trace import LINE_BYTES

LOADS, ADDRESS_BITS, STRIDE_BITS = 128, 32, 24
# Action n keeps 2^(n-1) strides ahead, and is held for an epoch.
ACTIONS, FAVOURITE, EPOCH = 7, 4, 63
STEPS_PER_EVENT, MOST_SKIPPED = 3, 4


@component
class Strides:
    learned = ("loads.tags",)

    learner: Learner
    orders: Orders
    first_state: int
    loads: Table
    addresses: Ints
    strides: Ints
    confidences: Ints
    ahead: Ints
    actions: Ints
    epochs: Ints

    def __init__(self, learner: Learner, orders: Orders) -> None:
        self.learner, self.orders, self.first_state = learner, orders, learner.reserve(LOADS * ACTIONS)
        self.loads, self.addresses = (
            Table(LOADS, ways=8, tag_bits=12),
            Ints(LOADS, ADDRESS_BITS, signed=False),
        )
        self.strides, self.confidences = Ints(LOADS, STRIDE_BITS), Ints(LOADS, 2, signed=False)
        self.ahead, self.actions = Ints(LOADS, 6, signed=False), Ints(LOADS, 3, signed=False)
        self.epochs = Ints(LOADS, EPOCH.bit_length(), signed=False)

    def on_miss(self, access: Access) -> None:
        slot, address = self.loads.use(access.ip), access.byte_address % (1 << ADDRESS_BITS)
        if slot < 0 and self.learner.frozen:
            return
        if slot < 0:
            slot = self.loads.insert(access.ip)
            self.addresses[slot], self.confidences[slot], self.epochs[slot] = address, 0, 0
            self.learner.reset(self.first_state + slot * ACTIONS, ACTIONS, FAVOURITE)
        step, stride = address - self.addresses[slot], self.strides[slot]
        lines = (address >> LINE_BITS) - (self.addresses[slot] >> LINE_BITS)
        self.addresses[slot] = address
        if lines == 0:
            return
        # Other loads may take some of the misses, so a few strides at once continue a run.
        if abs(stride) == LINE_BYTES or abs(step) < 2 * LINE_BYTES:
            step = lines * LINE_BYTES
        steps = step // stride if stride != 0 and step % stride == 0 else 0
        if not 0 < steps <= MOST_SKIPPED:
            self.ahead[slot] = 0
            vote_for(step, self.strides, self.confidences, slot)
            return
        vote_for(stride, self.strides, self.confidences, slot)
        self.ahead[slot] = max(self.ahead[slot] - steps, 0)
        if self.confidences[slot] > 1:
            self._run_ahead(access, slot)

    def _run_ahead(self, access: Access, slot: int) -> None:
        state = self.first_state + slot * ACTIONS
        if self.epochs[slot] == 0:
            self.actions[slot] = self.learner.choose(state, ACTIONS, HELD_BOLDNESS)
        self.epochs[slot] -= 1
        action = self.actions[slot]
        if action == NOTHING or self.orders.is_busy():
            return
        for _ in range(min((1 << action - 1) - self.ahead[slot], STEPS_PER_EVENT)):
            self.ahead[slot] += 1
            line = access.byte_address + self.ahead[slot] * self.strides[slot] >> LINE_BITS
            self.orders.place(access.machine, line, NEAR, self.learner.take(state + action, NO_DECISION))
