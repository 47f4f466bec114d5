"""A write-back, write-allocate cache that keeps the time at which each line arrives."""

from copy import copy

import numpy as np
from numpy.typing import NDArray

from corewise.jit import Bytes, Int32s, Int64s, component, inline, out_of_line
from corewise.machine.bookings import Blockage, Bus, Slots
from corewise.machine.config import CacheConfig
from corewise.machine.ledger import Fate, Ledger
from corewise.machine.memory.drrip import Drrip
from corewise.machine.memory.level import (
    HIT,
    LATE,
    MERGED,
    MISSED,
    OWNERSHIP,
    PREFETCH,
    PREFETCHED,
    STORE,
    WALK,
    Level,
    Nobody,
    Observer,
)
from corewise.machine.tags import SPACE_SHIFT, TimedTags

# A line's flags. Above them is the issuer of its prefetch, until that has a fate.
DIRTY, UNDEMANDED, ISSUER_SHIFT = 1, 2, 2
HOP_CYCLES = 1


@component
class Cache(Level):
    tags: TimedTags
    flags: Bytes
    stamps: Int64s
    causes: Int32s  # Kept only if the ledger itemises.
    is_perfect: bool
    lookup_cycles: int
    fill_cycles: int
    ports: Bus
    mshrs: Slots
    blockage: Blockage
    uses_drrip: bool
    drrip: Drrip
    below: Level
    # The cores that share a cache each have a view of it, and the views form a ring.
    space: int
    next_view: Level
    observed: bool
    observer: Observer
    ledger: Ledger
    found: int  # By the latest look-up.
    accepted: int  # When the latest miss got its MSHR.
    # Demands only.
    accesses: int
    misses: int
    merges: int
    covered: int

    def __init__(self, config: CacheConfig, below: Level, ledger: Ledger, reserved_ways: int = 0) -> None:
        ways = config.ways - reserved_ways
        self.tags = TimedTags(config.sets, ways)
        self.flags, self.stamps = Bytes(config.sets * ways), Int64s(config.sets * ways)
        self.causes = Int32s(config.sets * ways)
        self.lookup_cycles, self.fill_cycles = config.lookup_cycles, config.fill_cycles
        self.ports = Bus(1 / config.lookups_per_cycle)
        self.mshrs = Slots(config.mshrs)
        self.blockage = Blockage()
        self.uses_drrip, self.drrip = config.replacement == "drrip", Drrip(self.tags)
        self.below, self.observer, self.ledger = below, Nobody(), ledger
        self.next_view = below

    def view_for(self, core: int, below: Level, ledger: Ledger) -> Cache:
        """The same lines, ports and MSHRs, with another core's accounts and prefetchers."""
        view = copy(self)
        view.space, view.below, view.ledger = core << SPACE_SHIFT, below, ledger
        view.observed, view.observer = False, Nobody()
        view.next_view, self.next_view = self if self.next_view is self.below else self.next_view, view
        return view

    def unsettled_issuers(self) -> NDArray[np.uint8]:
        """For each slot, which of this core's prefetchers brought its line, if that has no fate yet."""
        is_own = self.tags.keys.values >> SPACE_SHIFT == self.space >> SPACE_SHIFT
        return np.where(is_own, self.flags.values >> ISSUER_SHIFT, 0)

    def read(self, line: int, cycle: int, kind: int) -> int:
        self._expect(line)
        return self._access(line, self.ports.book(cycle), kind, False)

    @inline
    def first_level_access(self, line: int, cycle: int, kind: int) -> int:
        """A look-up by the core, which has ports of its own."""
        return self._access(line, cycle, kind, True)

    @inline
    def _access(self, line: int, cycle: int, kind: int, likely: bool) -> int:
        checked = self.blockage.passed(cycle + self.lookup_cycles)
        if self.observed:
            self.observer.before_lookup(checked, kind)
        self.accesses += kind < WALK
        self.found = HIT
        slot, ready = self.tags.find_likely(line) if likely else self.tags.find(line), checked
        if slot < 0:
            slot = self._fetch(line, checked, kind)
            self.misses += kind < WALK
            self.found, ready = MISSED, self.tags.arrives[slot]
        else:
            if self.flags[slot] > DIRTY or self.tags.arrives[slot] > checked:
                ready = self._unsettled_hit(slot, checked, kind)
            if kind != STORE:  # As in ChampSim.
                self._promote(slot)
        if kind == STORE:
            self.flags[slot] |= DIRTY
        if self.observed:
            found = self.found
            self.observer.looked_up(line, checked, kind, found)
            self.found = found  # The observer may have looked up other lines.
        return ready

    def write_back(self, line: int, cycle: int) -> None:
        slot = self.tags.find(line)
        if slot < 0:
            slot = self._replace(line, cycle, cycle, True)
        self.flags[slot] |= DIRTY

    def prefetch(self, line: int, cycle: int, issuer: int, levels_down: int, own: bool) -> int:
        self._expect(line)
        checked = self.blockage.passed(self.ports.book(cycle) + self.lookup_cycles)
        waited = checked - cycle - self.lookup_cycles
        slot = self.tags.find(line)
        if slot >= 0:
            self._promote(slot)
            self.ledger.settle(issuer, Fate.REDUNDANT)
        elif levels_down > 0:
            waited += self.below.prefetch(line, checked + HOP_CYCLES, issuer, levels_down - 1, False)
        else:
            filled = self._fetch(line, checked, PREFETCH)
            self.flags[filled] |= issuer << ISSUER_SHIFT
            self.stamps[filled] = self.ledger.stamp()
            waited += self.accepted - checked
        if self.observed and not own:
            self.observer.looked_up(line, checked, PREFETCH, HIT if slot >= 0 else MISSED)
        return waited

    def claim(self, line: int, cycle: int, missed_above: bool) -> None:
        self.accesses += missed_above
        slot = self.tags.find(line)
        if slot >= 0 and self.flags[slot] & UNDEMANDED:
            self._first_demand(slot, cycle, missed_above)

    @inline
    def _expect(self, line: int) -> None:
        self.tags.expect(line)
        self.flags.expect(self.tags.first_slot(line))

    @out_of_line
    def _unsettled_hit(self, slot: int, checked: int, kind: int) -> int:
        """The line is still on its way, or no demand has used it yet."""
        arrived = self.tags.arrives[slot] <= checked
        found = HIT if arrived else MERGED
        if kind == PREFETCH:
            self.found = (PREFETCHED if arrived else LATE) if self.flags[slot] >> ISSUER_SHIFT else found
            return max(checked, self.tags.arrives[slot])
        if kind < WALK and self.flags[slot] & UNDEMANDED:
            found = self._first_demand(slot, checked, True)
        self.found = found
        self.merges += kind < WALK and (found == MERGED or found == LATE)
        return self.tags.arrival_for(slot, checked)

    def _first_demand(self, slot: int, cycle: int, reaches_here: bool) -> int:
        """Settle the prefetch that brought this line. If the demand came first, it was no help."""
        line, issuer = self.tags.keys[slot] ^ self.space, self.flags[slot] >> ISSUER_SHIFT
        overtaken, arrived = self.tags.requested[slot] >= cycle, self.tags.arrives[slot] <= cycle
        self.flags[slot] &= DIRTY
        if issuer and overtaken:
            self.ledger.settle_earlier(issuer, Fate.REDUNDANT, self.causes[slot])
            self.ledger.note_unsent(line)
        elif issuer:
            self.ledger.settle_used(issuer, arrived, self.stamps[slot], self.causes[slot])
            self.covered += 1
        self.misses += reaches_here and overtaken
        self.below.claim(line, cycle + HOP_CYCLES, reaches_here and overtaken)
        return MISSED if overtaken else PREFETCHED if arrived else LATE

    @out_of_line
    def _fetch(self, line: int, checked: int, kind: int) -> int:
        if self.is_perfect and kind != WALK:
            return self._replace(line, checked, checked, False)
        sent = self.blockage.wait_for(self.mshrs, checked)
        arrives = (
            self.below.read(line, sent + HOP_CYCLES, OWNERSHIP if kind == STORE else kind) + self.fill_cycles
        )
        self.mshrs.book(sent, arrives)
        slot = self._replace(line, checked, arrives, False)
        self.flags[slot] = UNDEMANDED if kind == PREFETCH else 0
        if self.ledger.itemises:
            self.causes[slot] = self.ledger.cause
        if self.observed:
            self.observer.filled(line, checked, arrives, kind)
        self.accepted = sent
        return slot

    @inline
    def _replace(self, line: int, requested: int, arrives: int, written_back: bool) -> int:
        tags = self.tags
        slot = self.drrip.victim(line) if self.uses_drrip else tags.victim(line)
        victim, flags = tags.keys[slot], self.flags[slot]
        tags.keys[slot], tags.requested[slot], tags.arrives[slot] = line | self.space, requested, arrives
        self.flags[slot] = 0
        if self.uses_drrip:
            self.drrip.fill(slot, line, written_back)
        else:
            tags.touch(slot)
        if victim >= 0:
            self.displace(victim, flags, slot, arrives)
        return slot

    @inline
    def displace(self, key: int, flags: int, slot: int, cycle: int) -> None:
        line = key ^ self.space
        if line >> SPACE_SHIFT:
            self.next_view.displace(key, flags, slot, cycle)
            return
        if flags >> ISSUER_SHIFT:
            self.ledger.settle_earlier(flags >> ISSUER_SHIFT, Fate.EVICTED_UNUSED, self.causes[slot])
        if flags & DIRTY and not self.is_perfect:
            self.below.write_back(line, cycle)
        if self.observed:
            self.observer.evicted(line, cycle, flags >> ISSUER_SHIFT != 0)

    @inline
    def _promote(self, slot: int) -> None:
        if self.uses_drrip:
            self.drrip.hit(slot)
        else:
            self.tags.touch(slot)
