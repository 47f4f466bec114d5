"""The action space, and the queue in which each decision waits until its reward is known."""

from corewise.jit import Floats, Ints, component, inline
from corewise.prefetchers.parts.history import CODE_BITS, IP_BITS, History
from corewise.prefetchers.parts.links import NO_LINK
from corewise.prefetchers.parts.table import LINE_ADDRESS_BITS

# 128 actions in 16 ranges of 8: the deltas -56 to 55, then three far links, then doing nothing.
ACTIONS, RANGES, RANGE_SIZE = 128, 16, 8
NEAR, FIRST_LINK, NOTHING = 56, 112, 120
LINKS = 3
NOTHING_RANGE = NOTHING // RANGE_SIZE

DELTA_REACH = 64
BRANCH_BITS, LINK_BITS = 12, 24
NO_ACTION = -1
# The attributes that a slot keeps as codes.
DATA, REGISTERS, TYPE, OFFSET, FORM, CODES = range(6)


@component
class Decisions:
    """A ring, with a state and what was done in it in each slot."""

    most_taken: int
    lines: Ints
    ips: Ints
    previous_ips: Ints
    deltas: Ints
    earlier_deltas: Ints
    global_deltas: Ints
    page_offsets: Ints
    branches: Ints
    codes: Ints
    links: Ints  # The best first.
    link_scores: Floats
    open_ranges: Ints  # A bit for each range.
    taken: Ints
    # What the decision before will bootstrap from.
    coarse_taken: Floats
    coarse_best: Floats
    fine_taken: Floats
    fine_best: Floats

    def __init__(self, slots: int, most_taken: int) -> None:
        self.most_taken = most_taken
        self.lines, self.branches = Ints(slots, LINE_ADDRESS_BITS), Ints(slots, BRANCH_BITS, signed=False)
        self.ips, self.previous_ips = (Ints(slots, IP_BITS, signed=False) for _ in range(2))
        self.deltas, self.earlier_deltas, self.global_deltas = (Ints(slots, bits=8) for _ in range(3))
        self.page_offsets, self.codes = (
            Ints(slots, 6, signed=False),
            Ints(slots * CODES, CODE_BITS, signed=False),
        )
        self.links, self.link_scores = Ints(slots * LINKS, LINK_BITS), Floats(slots * LINKS)
        self.open_ranges, self.taken = Ints(slots, RANGES, signed=False), Ints(slots * most_taken, bits=8)
        self.coarse_taken, self.coarse_best, self.fine_taken, self.fine_best = (
            Floats(slots) for _ in range(4)
        )

    def begin(self, slot: int, history: History) -> None:
        self.lines[slot], self.branches[slot] = history.line, history.branches
        self.ips[slot], self.previous_ips[slot] = history.ip, history.previous_ip
        self.deltas[slot], self.earlier_deltas[slot] = history.delta, history.earlier_delta
        self.global_deltas[slot] = history.global_delta
        self.page_offsets[slot], codes, at = history.place, self.codes, slot * CODES
        codes[at + DATA], codes[at + REGISTERS] = history.data, history.registers
        codes[at + TYPE], codes[at + OFFSET], codes[at + FORM] = history.type, history.offset, history.form
        for place in range(slot * LINKS, (slot + 1) * LINKS):
            self.links[place], self.link_scores[place] = NO_LINK, 0.0
        for place in range(slot * self.most_taken, (slot + 1) * self.most_taken):
            self.taken[place] = NO_ACTION

    @inline
    def delta_of(self, slot: int, action: int) -> int:
        """Zero for an action that names no line."""
        if action < FIRST_LINK:
            return action - NEAR
        return self.links[slot * LINKS + action - FIRST_LINK] if action < FIRST_LINK + LINKS else 0

    @inline
    def took(self, slot: int, action: int) -> bool:
        return self.taken.find(action, slot * self.most_taken, self.most_taken) >= 0

    @inline
    def after(self, slot: int) -> int:
        return slot + 1 if slot + 1 < len(self.lines) else 0
