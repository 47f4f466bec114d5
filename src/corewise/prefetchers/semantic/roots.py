"""Where chains start: some way ahead in an array that the program is reading, or at a value that it has."""

from corewise.jit import Ints, component
from corewise.machine.memory.level import LINE_BITS
from corewise.machine.prefetcher import Commit
from corewise.prefetchers.semantic.graph import LOADS, Loads
from corewise.prefetchers.semantic.learner import HELD_BOLDNESS, NO_DECISION, NOTHING, Learner
from corewise.prefetchers.semantic.orders import NEAR
from corewise.prefetchers.semantic.recent import ADDRESS_MASK
from corewise.prefetchers.semantic.walker import FOLLOW, Walker
from corewise.traces.trace import LINE_BYTES

# A load has two states. In a long run, action n keeps 2^n items ahead. Otherwise it follows or does not.
LEADS, FAVOURITE_LEAD, CELLS = 8, 4, 10
# Actions are held for an epoch, which is short while no lead pays.
EPOCH, SHORT_EPOCH, LONG_RUN, STEPS_PER_EVENT = 255, 48, 8, 2


@component
class Roots:
    walker: Walker
    learner: Learner
    loads: Loads
    leads: Ints
    follows: Ints
    epochs: Ints
    ahead: Ints

    def __init__(self, walker: Walker) -> None:
        self.walker, self.learner, self.loads = walker, walker.learner, walker.loads
        self.learner.first_root_cell = self.learner.reserve(LOADS * CELLS)
        self.leads, self.follows = Ints(LOADS, 3, signed=False), Ints(LOADS, 1, signed=False)
        self.epochs, self.ahead = Ints(LOADS, EPOCH.bit_length(), signed=False), Ints(LOADS, 8, signed=False)

    def greet(self, load: int) -> None:
        state = self.learner.first_root_cell + load * CELLS
        self.learner.reset(state, LEADS, FAVOURITE_LEAD)
        self.learner.reset(state + LEADS, 2, FOLLOW)
        self.epochs[load] = self.ahead[load] = 0

    def on_commit(self, commit: Commit, load: int, continues: bool, end: int) -> None:
        """Of a load that feeds links. `end` is that of its run, or 0 if it is not known."""
        state = self.learner.first_root_cell + load * CELLS
        if self.epochs[load] == 0:
            self.leads[load] = self.learner.choose(state, LEADS, HELD_BOLDNESS)
            self.follows[load] = self.learner.choose(state + LEADS, 2, HELD_BOLDNESS)
            self.epochs[load] = EPOCH if self.learner.values[state + self.leads[load]] > 0 else SHORT_EPOCH
        self.epochs[load] -= 1
        self.ahead[load] = max(self.ahead[load] - 1, 0) if continues else 0
        if self.walker.orders.is_busy():
            return
        if max(self.loads.runs[load], self.loads.usual_run(load)) >= LONG_RUN:
            if self.leads[load] != NOTHING:
                self._run_ahead(commit, load, state + self.leads[load], end)
        elif self.follows[load]:
            decision, value = (
                self.learner.take(state + LEADS + FOLLOW, NO_DECISION),
                commit.value & ADDRESS_MASK,
            )
            self.walker.take_links(commit.machine, load, commit.byte_address, value, False, 0, decision)

    def _run_ahead(self, commit: Commit, load: int, cell: int, end: int) -> None:
        distance, stride = 1 << self.leads[load], self.loads.strides[load]
        two_lines = 2 * max(abs(stride), LINE_BYTES) * (1 if stride > 0 else -1)
        # What is too near to be helped is left to the program.
        ahead = max(self.ahead[load], distance // 4)
        for _ in range(min(distance - ahead, STEPS_PER_EVENT)):
            address = commit.byte_address + (ahead + 1) * stride
            if address >= end > commit.byte_address:
                break
            ahead += 1
            decision = self.learner.take(cell, NO_DECISION)
            self.walker.add_step(load, address, 1, True, 0, decision)
            is_new_line = address >> LINE_BITS != address - stride >> LINE_BITS
            if is_new_line and not address + two_lines >= end > commit.byte_address:
                self.walker.orders.place(commit.machine, address + two_lines >> LINE_BITS, NEAR, decision)
        self.ahead[load] = ahead
