"""The paper's multiple Q-tables (section 3.3): a value for each range of actions."""

from corewise.jit import Floats, Ints, component
from corewise.learning.hashing import mix
from corewise.learning.tile_coding import TileCoding
from corewise.prefetchers.parts.history import folded
from corewise.prefetchers.sarsa_dqn.decisions import CODES, DELTA_REACH, LINKS, RANGES, Decisions

DATA, REGISTERS, TYPE, OFFSET, FORM = (1 << code for code in range(CODES))
IP, DELTA, EARLIER_DELTA, GLOBAL_DELTA, PAGE_OFFSET, BRANCHES, LINK_LEVEL = (
    1 << CODES + bit for bit in range(7)
)
EVERY_ATTRIBUTE = LINK_LEVEL - 1
# What each table is keyed by. A table that ignores an attribute generalises over it.
SUBSETS = (
    *(IP | DATA, IP | REGISTERS, IP | DELTA, IP | DELTA | EARLIER_DELTA, IP | GLOBAL_DELTA, IP | PAGE_OFFSET),
    *(IP | BRANCHES, BRANCHES | OFFSET | FORM, DELTA | EARLIER_DELTA | TYPE, IP | LINK_LEVEL | TYPE),
)


@component
class CoarseValues:
    uses_subsets: bool
    tiles: TileCoding
    errors: Floats
    rows: Ints  # Those of each waiting decision.

    def __init__(self, rows: int, subsets: bool, slots: int) -> None:
        self.uses_subsets = subsets
        self.tiles, self.errors = TileCoding(len(SUBSETS), rows, RANGES), Floats(RANGES)
        self.rows = Ints(slots * len(SUBSETS), self.tiles.selected.bits, signed=False)

    def evaluate(self, decisions: Decisions, slot: int) -> None:
        tiles = self.tiles
        level = (
            1 + int(5 * max(decisions.link_scores[slot * LINKS], 0.0)) if decisions.links[slot * LINKS] else 0
        )
        for table in range(len(SUBSETS)):
            attributes = SUBSETS[table] if self.uses_subsets else EVERY_ATTRIBUTE
            key = decisions.ips[slot] if attributes & IP else 0
            if attributes & DELTA:
                key = key << 5 | tiles.coarsen(decisions.deltas[slot] + DELTA_REACH, table)
            if attributes & EARLIER_DELTA:
                key = key << 5 | tiles.coarsen(decisions.earlier_deltas[slot] + DELTA_REACH, table)
            if attributes & GLOBAL_DELTA:
                key = key << 5 | tiles.coarsen(decisions.global_deltas[slot] + DELTA_REACH, table)
            if attributes & PAGE_OFFSET:
                key = key << 5 | tiles.coarsen(decisions.page_offsets[slot], table)
            if attributes & BRANCHES:
                key = key << 4 | decisions.branches[slot] & 15
            if attributes & LINK_LEVEL:
                key = key << 3 | level
            key = mix(table + 1, key)
            for code in range(CODES):
                key = folded(key, decisions.codes[slot * CODES + code] * (attributes >> code & 1))
            tiles.select(table, key)
            self.rows[slot * len(SUBSETS) + table] = tiles.selected[table]
        tiles.evaluate()

    def evaluate_again(self, slot: int) -> None:
        for table in range(len(SUBSETS)):
            self.tiles.selected[table] = self.rows[slot * len(SUBSETS) + table]
        self.tiles.evaluate()
