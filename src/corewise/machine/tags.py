"""The set-associative look-up that caches, TLBs and predictors share."""

from typing import Annotated

from corewise.jit import Int64s, Ring, component, inline

HINTS = 1024
SPACE_SHIFT = 56  # Above every line, a key has the number of its address space.


@component
class Tags:
    """A slot is a way of a set. The victim is the slot of lowest priority, which `touch` makes LRU."""

    set_mask: int
    ways: int
    keys: Int64s
    priorities: Int64s
    touches: int
    hints: Annotated[Ring, HINTS]

    def __init__(self, sets: int, ways: int) -> None:
        self.set_mask, self.ways = sets - 1, ways
        self.keys = Int64s(sets * ways, fill=-1)
        self.priorities, self.hints = Int64s(sets * ways), Ring(HINTS)

    @inline
    def first_slot(self, key: int) -> int:
        return (key & self.set_mask) * self.ways

    @inline
    def find(self, key: int) -> int:
        return self.keys.find(key, self.first_slot(key), self.ways)

    @inline
    def find_likely(self, key: int) -> int:
        """As `find`, and quicker when it is called again and again for the same few keys."""
        slot = self.hints[key]
        if self.keys[slot] != key:
            slot = self.find(key)
            self.hints[key] = max(slot, 0)
        return slot

    @inline
    def touch(self, slot: int) -> None:
        self.touches += 1
        self.priorities[slot] = self.touches

    @inline
    def victim(self, key: int) -> int:
        first = self.first_slot(key)
        return self.priorities.find(self.priorities.minimum(first, self.ways), first, self.ways)

    @inline
    def insert(self, key: int) -> int:
        slot = self.victim(key)
        self.keys[slot] = key
        self.touch(slot)
        return slot


@component
class TimedTags(Tags):
    """Entries go in when they are requested, with the time at which they will arrive."""

    requested: Int64s
    arrives: Int64s
    space: int  # Where cores share the tags, that of the one whose turn it is, in place.

    def __init__(self, sets: int, ways: int) -> None:
        self.requested, self.arrives = Int64s(sets * ways), Int64s(sets * ways)
        super().__init__(sets, ways)

    @inline
    def find(self, key: int) -> int:
        return self.keys.find(key | self.space, self.first_slot(key), self.ways)

    @inline
    def expect(self, key: int) -> None:
        """The host would otherwise miss its own cache on each of a set's arrays in turn."""
        for slot in (self.first_slot(key), self.first_slot(key) + self.ways - 1):
            self.keys.expect(slot)
            self.priorities.expect(slot)
            self.requested.expect(slot)
            self.arrives.expect(slot)

    @inline
    def arrival_for(self, slot: int, cycle: int) -> int:
        """When a demand gets the entry. One that comes before the request takes that request's place."""
        sooner = self.requested[slot] - cycle
        if sooner > 0:
            self.requested[slot] = cycle
            self.arrives[slot] -= sooner
        return max(cycle, self.arrives[slot])
