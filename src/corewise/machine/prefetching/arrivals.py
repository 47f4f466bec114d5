"""Things that will happen, held back until their time has come."""

from corewise.jit import Int64s, component
from corewise.machine.bookings import NEVER

_SLOT_BITS = 14
CAPACITY = 1 << _SLOT_BITS
WORDS = 4
FILL, EVICTION, VALUE, REPLY = range(4)


@component
class Arrivals:
    """A heap ordered by cycle. Each entry has `WORDS` words, the first of which says what it is."""

    heap: Int64s
    count: int
    words: Int64s
    free_slots: Int64s

    def __init__(self) -> None:
        self.heap, self.words, self.free_slots = Int64s(CAPACITY), Int64s(CAPACITY * WORDS), Int64s(CAPACITY)
        self.free_slots.values[:] = range(CAPACITY)

    def next_cycle(self) -> int:
        return self.heap[0] >> _SLOT_BITS if self.count else NEVER

    def push(self, cycle: int, what: int, first: int, second: int, third: int) -> None:
        """When the heap is full the news is lost, which can only harm the prefetcher."""
        if self.count == CAPACITY:
            return
        slot, place = self.free_slots[self.count], self.count
        self.count += 1
        at, key = slot * WORDS, cycle << _SLOT_BITS | slot
        self.words[at], self.words[at + 1], self.words[at + 2], self.words[at + 3] = (
            what,
            first,
            second,
            third,
        )
        while place > 0 and self.heap[place - 1 >> 1] > key:
            self.heap[place] = self.heap[place - 1 >> 1]
            place = place - 1 >> 1
        self.heap[place] = key

    def pop(self) -> tuple[int, int, int, int]:
        self.count -= 1
        slot = self.free_slots[self.count] = self.heap[0] & CAPACITY - 1
        key, place = self.heap[self.count], 0
        while 2 * place + 1 < self.count:
            child = 2 * place + 1
            child += self.heap[child + 1] < self.heap[child]
            if self.heap[child] >= key:
                break
            self.heap[place], place = self.heap[child], child
        self.heap[place] = key
        at = slot * WORDS
        return self.words[at], self.words[at + 1], self.words[at + 2], self.words[at + 3]
