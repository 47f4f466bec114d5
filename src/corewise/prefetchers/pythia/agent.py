from typing import Annotated, ClassVar

from annotated_types import Interval

from corewise.jit import Ints, component
from corewise.learning.exploration import EpsilonGreedy
from corewise.learning.hashing import Random, mix
from corewise.machine.memory.level import PAGE_LINE_BITS
from corewise.machine.prefetcher import Access, Fill, Placement, Prefetcher, Presets
from corewise.prefetchers.parts.fifo import Fifo
from corewise.prefetchers.parts.limits import Discount, Entries, Fraction
from corewise.prefetchers.parts.pages import PAGE_LINES, offset_of, page_of, same_page
from corewise.prefetchers.parts.table import Table
from corewise.prefetchers.pythia.duel import Duel
from corewise.prefetchers.pythia.values import (
    BY_IP,
    BY_IP_AND_DELTA,
    PLANE_BITS,
    STATE_BITS,
    Vaults,
    state_of,
)

OFFSETS = (1, 3, 4, 5, 10, 11, 12, 22, 23, 30, 32, -1, -3, -6, 0)
ACTION_BITS, NEXT_LINE, NOTHING = 4, 0, 14
UNREWARDED, TIMELY, LATE, OUT_OF_PAGE = 0, 20, 12, -12
# With bandwidth to spare, and without.
UNUSED, IDLE = (-8, -14), (-4, -2)
# By how often the page has repeated the action.
DEGREES = (1, 1, 2, 2, 4, 4, 4, 4, 4, 6)


@component
class Pythia(Prefetcher):
    """Pythia (Bera, Kanellopoulos, Nori, Shahroodi, Subramoney and Mutlu, 2021).

    Sarsa chooses an offset within the page, or none, by whichever of two features promises more. A
    decision waits in a queue for its reward: high if the line is demanded, higher if it has arrived by
    then, and negative otherwise, the more so when DRAM is `busy_dram` busy. It is learned as it leaves.
    This follows the authors' code where that differs from the paper: the features are the instruction
    with and without the page's last delta; an action that a page repeats gets a higher degree; and with
    bandwidth to spare, the next line stands in for actions that promise nothing.
    Departure: the table of pages is 16-way, not fully associative.
    """

    placement = Placement("l2", "physical")
    presets: ClassVar[Presets] = {"bertigo": {"duel_instructions": 10_000_000}}
    learned = ("vaults.table.cells",)

    frozen: bool
    busy_dram: float
    vaults: Vaults
    exploration: EpsilonGreedy
    duel: Duel
    pages: Table
    last_offsets: Ints
    predicted: Ints
    recent_actions: Ints  # Two for each page, the later first.
    repeats: Ints
    queue: Fifo
    states: Ints
    actions: Ints
    rewards: Ints
    filled: Ints
    decisions: int

    def __init__(
        self,
        rows: Annotated[int, Interval(ge=1, le=1 << PLANE_BITS)] = 128,
        queue_entries: Annotated[int, Interval(ge=2, le=4096)] = 256,
        page_entries: Entries = 64,
        alpha: Fraction = 0.0065,
        gamma: Discount = 0.556,
        epsilon: Fraction = 0.0018,
        busy_dram: Fraction = 0.75,
        duel_instructions: Annotated[int, Interval(ge=0, le=1 << 36)] = 0,
        seed: int = 0,
    ) -> None:
        self.busy_dram, self.vaults = busy_dram, Vaults(rows, len(OFFSETS), alpha, gamma)
        self.exploration, self.duel = EpsilonGreedy(Random(seed), epsilon), Duel(duel_instructions)
        self.pages = Table(page_entries, ways=16, tag_bits=16)
        self.last_offsets = Ints(page_entries, PAGE_LINE_BITS, signed=False)
        self.predicted = Ints(page_entries, PAGE_LINES)
        self.recent_actions = Ints(2 * page_entries, ACTION_BITS, signed=False)
        self.repeats = Ints(2 * page_entries, 4, signed=False)
        self.queue = Fifo(queue_entries, tag_bits=16)
        self.states = Ints(queue_entries, STATE_BITS, signed=False)
        self.actions = Ints(queue_entries, ACTION_BITS, signed=False)
        self.rewards, self.filled = Ints(queue_entries, 6), Ints(queue_entries, 1, signed=False)

    def on_access(self, access: Access) -> None:
        self.duel.observe(access)
        decision = self.queue.find(mix(1, access.line))
        if decision >= 0 and self.rewards[decision] == UNREWARDED:
            self.rewards[decision] = TIMELY if self.filled[decision] else LATE

        page = self._page(access.line)
        state = state_of(access.ip, offset_of(access.line) - self.last_offsets[page])
        self.last_offsets[page] = access.line
        is_busy = access.machine.dram_utilisation() >= self.busy_dram
        by_ip, ip_value = self._best(state, BY_IP, is_busy)
        by_delta, delta_value = self._best(state, BY_IP_AND_DELTA, is_busy)
        action = by_ip if ip_value >= delta_value else by_delta
        if not self.frozen:
            action = self.exploration.choose(action, len(OFFSETS))

        line = access.line + OFFSETS[action]
        if action == NOTHING or not same_page(line, access.line):
            decision = self._enqueue(line, state, action, is_busy)
            self.queue.remove(decision)  # No demand can reward it.
            self.rewards[decision] = IDLE[int(is_busy)] if action == NOTHING else OUT_OF_PAGE
        elif self.queue.find(mix(1, line)) < 0:
            self._enqueue(line, state, action, is_busy)
            for ahead in range(1, self._degree(page, line, action) + 1):
                line = access.line + ahead * OFFSETS[action]
                is_allowed = self.duel.allows(line, action == by_ip, action == by_delta)
                if is_allowed and same_page(line, access.line):
                    access.prefetch(line)

    def on_fill(self, fill: Fill) -> None:
        decision = self.queue.find(mix(1, fill.line))
        if decision >= 0:
            self.filled[decision] = 1

    def _page(self, line: int) -> int:
        page = self.pages.use(page_of(line))
        if page < 0:
            page = self.pages.insert(page_of(line))
            self.last_offsets[page], self.predicted[page] = line, 0
            self.recent_actions[2 * page] = self.recent_actions[2 * page + 1] = NOTHING
        return page

    def _best(self, state: int, feature: int, is_busy: bool) -> tuple[int, float]:
        action, value = self.vaults.best(state, feature)
        return action if is_busy or value > 0 else NEXT_LINE, value

    def _enqueue(self, line: int, state: int, action: int, is_busy: bool) -> int:
        slot = self.queue.insert(mix(1, line))
        if self.decisions >= len(self.states) and not self.frozen:
            reward = self.rewards[slot] if self.rewards[slot] != UNREWARDED else UNUSED[int(is_busy)]
            after = self.queue.oldest
            self.vaults.learn(
                self.states[slot], self.actions[slot], reward, self.states[after], self.actions[after]
            )
        self.decisions += 1
        self.states[slot], self.actions[slot] = state, action
        self.rewards[slot], self.filled[slot] = UNREWARDED, 0
        return slot

    def _degree(self, page: int, line: int, action: int) -> int:
        """Also counts the action as a repeat, if this page has not predicted the line before."""
        latest = 2 * page
        known = self.recent_actions.find(action, latest, 2)
        repeats = self.repeats[known] if known >= 0 else 0
        if self.predicted[page] >> offset_of(line) & 1 == 0:
            self.predicted[page] |= 1 << offset_of(line)
            if known != latest:
                self.recent_actions[latest + 1] = self.recent_actions[latest]
                self.repeats[latest + 1] = self.repeats[latest]
            self.recent_actions[latest] = action
            self.repeats[latest] = min(repeats + 1, len(DEGREES) - 1) if known >= 0 else 0
        return DEGREES[repeats]
