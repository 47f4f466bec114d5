"""Numbers keys in the order in which they are first seen."""

from corewise.jit import Int64s, Ring, compiled, component
from corewise.learning.hashing import mix

# The most keys that may be added between two looks at `crowded`.
MARGIN = 256


@component
class Numbering:
    """An open-addressed hash table. Compiled code cannot allocate, so it pauses when this is `crowded`."""

    keys: Ring
    numbers: Ring
    count: int
    crowded: bool

    def __init__(self, capacity: int = 4096) -> None:
        self.keys, self.numbers = Ring(2 * (capacity + MARGIN), fill=-1), Ring(2 * (capacity + MARGIN))

    def get(self, key: int) -> int:
        """The key's number, or -1."""
        slot = self._slot(key)
        return self.numbers[slot] if self.keys[slot] == key else -1

    def expect(self, key: int) -> None:
        slot = mix(0, key) & len(self.keys) - 1
        self.keys.expect(slot)
        self.numbers.expect(slot)

    def add(self, key: int) -> int:
        slot = self._slot(key)
        self.keys[slot], self.numbers[slot] = key, self.count
        self.count += 1
        self.crowded = 2 * (self.count + MARGIN) > len(self.keys)
        return self.count - 1

    def add_all(self, keys: Int64s) -> None:
        for index in range(len(keys)):
            self.add(keys[index])

    def grow(self) -> None:
        used = self.keys.values >= 0
        in_order = self.keys.values[used][self.numbers.values[used].argsort()]
        self.keys, self.numbers, self.count = Ring(2 * len(used), fill=-1), Ring(2 * len(used)), 0
        compiled(self.add_all)(Int64s.over(in_order))

    def _slot(self, key: int) -> int:
        slot = mix(0, key)
        while self.keys[slot] >= 0 and self.keys[slot] != key:
            slot += 1
        return slot
