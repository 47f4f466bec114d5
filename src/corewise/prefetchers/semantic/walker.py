"""Indices, pointers and chains of them: follows the graph of loads through memory, ahead of the program."""

from corewise.jit import Ints, component, inline
from corewise.machine.memory.level import LINE_BITS
from corewise.machine.prefetcher import MachineView
from corewise.prefetchers.semantic.graph import LINK_WAYS, LINKS, LOADS, Links, Loads
from corewise.prefetchers.semantic.learner import DECISION_BITS, NOTHING, Learner
from corewise.prefetchers.semantic.orders import BELOW, NEAR, TO_READ, Orders
from corewise.prefetchers.semantic.recent import ADDRESS_BITS, ADDRESS_MASK
from corewise.traces.trace import LINE_BYTES

# A link has two states: for chains that began ahead of the program, and for those that began level with it.
FOLLOW, FETCH_BELOW, ACTIONS = 1, 2, 3
BOLDNESS = 0.125  # To explore a link is to break a chain, which costs the program all the rest of it.
STEPS, READS_PER_EVENT = 128, 8
MOST_DEPTH, MOST_LEVEL_DEPTH, MOST_ITEMS, MOST_LINES = 15, 3, 31, 8
FREE, READY, WAITING = 0, 1, 1 << 15


@component
class Walker:
    """A step is a load that the program has not reached. It waits for its line, and then takes its links."""

    learner: Learner
    orders: Orders
    loads: Loads
    links: Links
    most_depth: int
    most_items: int
    first_state: int
    awaited: Ints  # `FREE`, `READY`, or `WAITING` with the low bits of a line.
    step_loads: Ints
    addresses: Ints
    items: Ints
    is_ahead: Ints
    depths: Ints
    decisions: Ints
    ready: int
    waiting: int
    victim: int

    def __init__(self, learner: Learner, orders: Orders, links: Links, chains: bool, ranges: bool) -> None:
        self.learner, self.orders, self.links, self.loads = learner, orders, links, links.loads
        self.most_depth, self.most_items = MOST_DEPTH if chains else 1, MOST_ITEMS if ranges else 1
        self.first_state = learner.reserve(LINKS * 2 * ACTIONS)
        self.awaited, self.addresses, self.is_ahead, self.decisions = (
            Ints(STEPS, bits, signed=False) for bits in (WAITING.bit_length(), ADDRESS_BITS, 1, DECISION_BITS)
        )
        self.step_loads, self.items, self.depths = (
            Ints(STEPS, most.bit_length(), signed=False) for most in (LOADS - 1, MOST_ITEMS, MOST_DEPTH)
        )

    def greet(self, link: int) -> None:
        self.learner.reset(self._state(link, False), ACTIONS, FOLLOW)
        self.learner.reset(self._state(link, True), ACTIONS, FOLLOW)

    def add_step(
        self, load: int, address: int, items: int, is_ahead: bool, depth: int, decision: int
    ) -> None:
        step = self.awaited.find(FREE, 0, STEPS)
        if step < 0:
            step = self.victim = (self.victim + 1) % STEPS
            self.ready -= self.awaited[step] == READY
            self.waiting -= self.awaited[step] != READY
        self.awaited[step], self.step_loads[step], self.addresses[step] = READY, load, address
        self.items[step], self.is_ahead[step], self.depths[step] = items, is_ahead, depth
        self.decisions[step] = decision
        self.ready += 1

    def wake(self, line: int) -> None:
        step = self.awaited.find(line % WAITING | WAITING, 0, STEPS) if self.waiting else -1
        while step >= 0:
            self.awaited[step] = READY
            self.ready, self.waiting = self.ready + 1, self.waiting - 1
            step = self.awaited.find(line % WAITING | WAITING, step, STEPS - step)

    @inline
    def work(self, machine: MachineView) -> None:
        for _ in range(READS_PER_EVENT):
            if self.ready == 0:
                return
            self._read(machine, self.awaited.find(READY, 0, STEPS))

    def _read(self, machine: MachineView, step: int) -> None:
        load, address, decision = self.step_loads[step], self.addresses[step], self.decisions[step]
        value, line = machine.read(address, self.loads.sizes[load]) & ADDRESS_MASK, address >> LINE_BITS
        self.awaited[step], self.ready = FREE, self.ready - 1
        if value == 0 and not machine.is_resident(line):
            if self.orders.place(machine, line, TO_READ, decision):
                self.awaited[step], self.waiting = line % WAITING | WAITING, self.waiting + 1
            return
        if self.items[step] > 1:
            self.items[step], self.addresses[step] = self.items[step] - 1, address + self.loads.strides[load]
            self.awaited[step], self.ready = READY, self.ready + 1
        self.take_links(machine, load, address, value, self.is_ahead[step] != 0, self.depths[step], decision)

    def take_links(
        self,
        machine: MachineView,
        load: int,
        address: int,
        value: int,
        is_ahead: bool,
        depth: int,
        after: int,
    ) -> None:
        links, loads, first = self.links, self.loads, self.links.first_of(load)
        feeds = loads.feeds[load] if value else 0  # A null pointer ends a chain.
        is_trial = self.learner.is_trial(after)
        deepest = self.most_depth if is_ahead else min(self.most_depth, MOST_LEVEL_DEPTH)
        for link in range(first, first + LINK_WAYS):
            if not feeds >> link - first & 1:
                continue
            state = self._state(link, is_ahead)
            # A chain pays only as a whole, so a trial takes every link to its end.
            action = FOLLOW if is_trial else self.learner.choose(state, ACTIONS, BOLDNESS)
            if action == NOTHING:
                continue
            decision = self.learner.take(state + action, after)
            consumer, target = links.consumers[link], links.target(link, value)
            items = min(self._run_at(machine, link, address, target), self.most_items)
            if items <= 0:
                continue
            goes_on = action == FOLLOW and loads.feeds[consumer] != 0 and depth + 1 < deepest
            if goes_on:
                self.add_step(consumer, target, items, is_ahead, depth + 1, decision)
            start, last = target >> LINE_BITS, target + (items - 1) * loads.strides[consumer] >> LINE_BITS
            for line in range(start + goes_on, min(last + 1, start + MOST_LINES)):
                self.orders.place(machine, line, NEAR if action == FOLLOW else BELOW, decision)

    @inline
    def _run_at(self, machine: MachineView, link: int, address: int, target: int) -> int:
        """How many items the consumer will read from `target` on: up to its bound, or as many as usual."""
        loads, links = self.loads, self.links
        consumer, bound = links.consumers[link], links.bound(link)
        stride, size = loads.strides[consumer], loads.sizes[links.producers[link]]
        if not 0 < stride <= LINE_BYTES or loads.usual_run(consumer) < 2:
            return 1
        end = machine.read(address + bound * size, size) if bound else 0
        if end:
            return (links.target(link, end) - target + stride - 1) // stride
        return loads.usual_run(consumer) if stride < LINE_BYTES // 2 else 1

    @inline
    def _state(self, link: int, is_ahead: bool) -> int:
        return self.first_state + (link * 2 + is_ahead) * ACTIONS
