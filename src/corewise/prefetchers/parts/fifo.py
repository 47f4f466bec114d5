"""A fully associative table with partial tags, in which the oldest entry makes way."""

from corewise.jit import Ints, component, inline


@component
class Fifo:
    """Finds slots, as `Table` does. A tag is the low bits of its key."""

    tag_mask: int
    tags: Ints  # With a valid bit on top.
    oldest: int

    def __init__(self, entries: int, tag_bits: int) -> None:
        self.tag_mask, self.tags = (1 << tag_bits) - 1, Ints(entries, tag_bits + 1, signed=False)

    @inline
    def find(self, key: int) -> int:
        """The key's slot, or -1."""
        return self.tags.find(self._tag(key), 0, len(self.tags))

    def insert(self, key: int) -> int:
        slot = self.oldest
        self.tags[slot] = self._tag(key)
        self.oldest = slot + 1 if slot + 1 < len(self.tags) else 0
        return slot

    def remove(self, slot: int) -> None:
        self.tags[slot] = 0

    @inline
    def _tag(self, key: int) -> int:
        return key & self.tag_mask | self.tag_mask + 1
