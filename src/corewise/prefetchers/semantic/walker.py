"""Indices, pointers and chains of them: follows the graph of loads through memory, ahead of the program."""

from corewise.jit import Ints, component, inline
from corewise.machine.memory.level import LINE_BITS
from corewise.machine.prefetcher import Commit, MachineView
from corewise.prefetchers.semantic.graph import LINK_WAYS, LINKS, LOADS, Links, Loads
from corewise.prefetchers.semantic.learner import DECISION_BITS, NO_DECISION, NOTHING, Learner
from corewise.prefetchers.semantic.orders import BELOW, NEAR, TO_READ, Orders
from corewise.prefetchers.semantic.recent import ADDRESS_BITS, ADDRESS_MASK
from corewise.traces.trace import LINE_BYTES

# A chain starts 2^lead items ahead in a run, or with a lead of 0 at the value that the program has just loaded.
LEADS, FAVOURITE_LEAD, EPOCH, BOLDNESS = 8, 4, 255, 8.0
LEAST_RUN = 8
# A load's two states: in a run its action is its lead, and otherwise whether to follow its value.
ROOT_CELLS = LEADS + 2
# At a link.
FOLLOW, FETCH_BELOW, LINK_ACTIONS = 1, 2, 3
STEPS, READS_PER_EVENT = 128, 8
MOST_DEPTH, MOST_DEPTH_WITHOUT_LEAD, MOST_ITEMS, MOST_LINES = 15, 3, 31, 8
FREE, READY, WAITING = 0, 1, 1 << 15


@component
class Walker:
    """A step is a load that the program has not reached. It waits for its line, and then takes its links."""

    learner: Learner
    orders: Orders
    loads: Loads
    links: Links
    most_depth: int
    first_root_state: int
    first_link_state: int
    # For each load.
    leads: Ints
    follows: Ints
    epochs: Ints
    ahead: Ints
    # For each step.
    awaited: Ints  # The low bits of a line, or `FREE` or `READY`.
    step_loads: Ints
    addresses: Ints
    items: Ints
    step_leads: Ints
    depths: Ints
    decisions: Ints
    ready: int
    waiting: int
    victim: int
    forced: int

    def __init__(self, learner: Learner, orders: Orders, most_depth: int) -> None:
        self.learner, self.orders, self.most_depth, self.loads = learner, orders, most_depth, Loads()
        self.links = Links(self.loads)
        self.first_link_state = learner.reserve(LINKS * 2 * LINK_ACTIONS)
        self.first_root_state = learner.first_slow_cell = learner.reserve(LOADS * ROOT_CELLS)
        self.leads, self.follows = Ints(LOADS, 3, signed=False), Ints(LOADS, 1, signed=False)
        self.epochs, self.ahead = (Ints(LOADS, 8, signed=False) for _ in range(2))
        self.awaited, self.addresses = Ints(STEPS, 16, signed=False), Ints(STEPS, ADDRESS_BITS, signed=False)
        self.step_loads = Ints(STEPS, (LOADS - 1).bit_length(), signed=False)
        self.items, self.step_leads = Ints(STEPS, MOST_ITEMS.bit_length(), signed=False), Ints(STEPS, 3, signed=False)
        self.depths = Ints(STEPS, MOST_DEPTH.bit_length(), signed=False)
        self.decisions = Ints(STEPS, DECISION_BITS, signed=False)

    def greet_load(self, load: int) -> None:
        self.learner.reset(self.first_root_state + load * ROOT_CELLS, LEADS, FAVOURITE_LEAD)
        self.learner.reset(self.first_root_state + load * ROOT_CELLS + LEADS, 2, FOLLOW)
        self.epochs[load] = self.ahead[load] = 0

    def greet_link(self, link: int) -> None:
        for lead in range(2):
            self.learner.reset(self._state(link, lead), LINK_ACTIONS, FOLLOW)

    def lead_on(self, commit: Commit, load: int, continues: bool, end: int) -> None:
        """The program has run a load that feeds links. `end` is that of its run, if it is known."""
        state, loads = self.first_root_state + load * ROOT_CELLS, self.loads
        if self.epochs[load] == 0:
            self.leads[load] = self.forced if self.forced else self.learner.choose(state, LEADS, BOLDNESS)
            self.follows[load] = self.learner.choose(state + LEADS, 2, BOLDNESS)
        self.epochs[load] -= 1
        self.ahead[load] = max(self.ahead[load] - 1, 0) if continues else 0
        if self.orders.is_busy():
            return
        if max(loads.runs[load], loads.usual_run(load)) >= LEAST_RUN:
            if self.leads[load] != NOTHING:
                self._run_ahead(commit, load, state + self.leads[load], end)
        elif self.follows[load]:
            decision = self.learner.take(state + LEADS + FOLLOW, NO_DECISION)
            self._take_links(commit.machine, load, commit.byte_address, commit.value & ADDRESS_MASK, 0, 0, decision)

    def _run_ahead(self, commit: Commit, load: int, cell: int, end: int) -> None:
        lead, stride = self.leads[load], self.loads.strides[load]
        # What it has fallen too far behind to help is left to the program.
        ahead = max(self.ahead[load], (1 << lead) // 4)
        for _ in range(min((1 << lead) - ahead, 2)):
            address = commit.byte_address + (ahead + 1) * stride
            if address >= end > commit.byte_address:
                break
            ahead += 1
            decision = self.learner.take(cell, NO_DECISION)
            self._add_step(load, address, 1, lead, 0, decision)
            further = address + (2 * LINE_BYTES if abs(stride) < LINE_BYTES else 2 * abs(stride)) * (1 if stride > 0 else -1)
            if address >> LINE_BITS != address - stride >> LINE_BITS and not further >= end > commit.byte_address:
                self.orders.place(commit.machine, further >> LINE_BITS, NEAR, decision)
        self.ahead[load] = ahead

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
        self.ready -= 1
        self.awaited[step] = FREE
        if value == 0 and not machine.is_resident(line):
            if self.orders.place(machine, line, TO_READ, decision):
                self.awaited[step] = line % WAITING | WAITING
                self.waiting += 1
            return
        if self.items[step] > 1:
            self.items[step] -= 1
            self.addresses[step], self.awaited[step] = address + self.loads.strides[load], READY
            self.ready += 1
        self._take_links(machine, load, address, value, self.step_leads[step], self.depths[step], decision)

    def _take_links(self, machine: MachineView, load: int, address: int, value: int, lead: int, depth: int, after: int) -> None:
        links, loads, first = self.links, self.loads, self.links.first_of(load)
        feeds = loads.feeds[load] if value else 0
        for link in range(first, first + LINK_WAYS):
            if not feeds >> link - first & 1:
                continue
            action = self.learner.choose(self._state(link, lead), LINK_ACTIONS, 1.0)
            if action == NOTHING:
                continue
            decision = self.learner.take(self._state(link, lead) + action, after)
            consumer, target = links.consumers[link], links.target(link, value)
            items, stride = self._items(machine, link, address, target), loads.strides[consumer]
            deepest = self.most_depth if lead else min(self.most_depth, MOST_DEPTH_WITHOUT_LEAD)
            goes_on = action == FOLLOW and loads.feeds[consumer] != 0 and depth + 1 < deepest
            if items == 0:
                continue
            if goes_on:
                self._add_step(consumer, target, items, lead, depth + 1, decision)
            last = target + (items - 1) * stride >> LINE_BITS
            for line in range((target >> LINE_BITS) + goes_on, min(last + 1, (target >> LINE_BITS) + MOST_LINES)):
                self.orders.place(machine, line, NEAR if action == FOLLOW else BELOW, decision)

    @inline
    def _items(self, machine: MachineView, link: int, address: int, target: int) -> int:
        """The length of the run that starts at `target`."""
        loads, links = self.loads, self.links
        consumer, bound = links.consumers[link], links.bound(link)
        stride, size = loads.strides[consumer], loads.sizes[links.producers[link]]
        if not 0 < stride <= LINE_BYTES:
            return 1
        end = machine.read(address + bound * size, size) if bound else 0
        if end:
            return max(0, min((links.target(link, end) - target + stride - 1) // stride, MOST_ITEMS))
        return max(1, min(loads.usual_run(consumer), MOST_ITEMS)) if stride < LINE_BYTES // 2 else 1

    def _add_step(self, load: int, address: int, items: int, lead: int, depth: int, decision: int) -> None:
        step = self.awaited.find(FREE, 0, STEPS)
        if step < 0:
            step = self.victim = (self.victim + 1) % STEPS
            self.ready -= self.awaited[step] == READY
            self.waiting -= self.awaited[step] != READY
        self.awaited[step], self.step_loads[step], self.addresses[step] = READY, load, address
        self.items[step], self.step_leads[step], self.depths[step] = items, lead, depth
        self.decisions[step] = decision
        self.ready += 1

    @inline
    def _state(self, link: int, lead: int) -> int:
        return self.first_link_state + (link * 2 + min(lead, 1)) * LINK_ACTIONS
