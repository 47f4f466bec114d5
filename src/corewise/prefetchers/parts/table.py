"""A set-associative table with partial tags and LRU replacement."""

from corewise.jit import Ints, component, inline
from corewise.learning.hashing import hash_into

LINE_ADDRESS_BITS = 42


@component
class Table:
    """Finds slots; the owner keeps the payload in arrays of its own, indexed by slot.

    Keys are hashed, unless `hashed` is off: then the low bits of a key pick its set.
    """

    sets: int
    ways: int
    hashed: bool
    tag_mask: int
    tags: Ints  # With a valid bit on top.
    ages: Ints

    def __init__(self, entries: int, ways: int, tag_bits: int, hashed: bool = True) -> None:
        if entries % ways:
            raise ValueError(f"{entries} entries do not divide into sets of {ways}")
        self.sets, self.ways, self.hashed, self.tag_mask = entries // ways, ways, hashed, (1 << tag_bits) - 1
        self.tags = Ints(entries, bits=tag_bits + 1, signed=False)
        self.ages = Ints(entries if ways > 1 else 0, bits=max((ways - 1).bit_length(), 1), signed=False)
        self.ages.values.reshape(-1, ways)[:] = range(ways)

    @inline
    def find(self, key: int) -> int:
        """The key's slot, or -1."""
        return self.tags.find(self._tag(key), self._first_slot(key), self.ways)

    @inline
    def use(self, key: int) -> int:
        """As `find`, and the slot becomes the most recently used."""
        slot = self.find(key)
        if slot >= 0:
            self._rejuvenate(slot, self._first_slot(key))
        return slot

    def victim(self, key: int) -> int:
        first = self._first_slot(key)
        free = self.tags.find(0, first, self.ways)
        if free >= 0 or self.ways == 1:
            return max(free, first)
        return self.ages.find(self.ways - 1, first, self.ways)

    def insert(self, key: int) -> int:
        slot = self.victim(key)
        self.tags[slot] = self._tag(key)
        self._rejuvenate(slot, self._first_slot(key))
        return slot

    def use_or_insert(self, key: int) -> int:
        slot = self.use(key)
        return slot if slot >= 0 else self.insert(key)

    def is_valid(self, slot: int) -> bool:
        return self.tags[slot] != 0

    def remove(self, slot: int) -> None:
        self.tags[slot] = 0

    @inline
    def _rejuvenate(self, slot: int, first: int) -> None:
        if self.ways > 1 and self.ages[slot] > 0:
            age = self.ages[slot]
            for other in range(first, first + self.ways):
                self.ages[other] += self.ages[other] < age
            self.ages[slot] = 0

    @inline
    def _first_slot(self, key: int) -> int:
        return (hash_into(key, self.sets) if self.hashed else key % self.sets) * self.ways

    @inline
    def _tag(self, key: int) -> int:
        return (key ^ key >> 24) & self.tag_mask | self.tag_mask + 1
