"""The set-associative look-up that caches, TLBs and predictors share."""

from corewise.jit import Int64s, component, inline


@component
class Tags:
    """A slot is a way of a set. The victim is the slot of lowest priority, which `touch` makes LRU."""

    set_mask: int
    ways: int
    keys: Int64s
    priorities: Int64s
    touches: int

    def __init__(self, sets: int, ways: int) -> None:
        self.set_mask, self.ways = sets - 1, ways
        self.keys = Int64s(sets * ways, fill=-1)
        self.priorities = Int64s(sets * ways)

    @inline
    def first_slot(self, key: int) -> int:
        return (key & self.set_mask) * self.ways

    @inline
    def find(self, key: int) -> int:
        return self.keys.find(key, self.first_slot(key), self.ways)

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

    def __init__(self, sets: int, ways: int) -> None:
        self.requested, self.arrives = Int64s(sets * ways), Int64s(sets * ways)
        super().__init__(sets, ways)

    @inline
    def arrival_for(self, slot: int, cycle: int) -> int:
        """When a demand gets the entry. One that comes before the request takes that request's place."""
        sooner = self.requested[slot] - cycle
        if sooner > 0:
            self.requested[slot] = cycle
            self.arrives[slot] -= sooner
        return max(cycle, self.arrives[slot])
