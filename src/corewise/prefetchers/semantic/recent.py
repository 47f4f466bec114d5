"""The latest loads, among which the source of an address is sought."""

from corewise.jit import Ints, component, inline

RECENT, KEY_BITS, ADDRESS_BITS = 64, 16, 48
ADDRESS_MASK = (1 << ADDRESS_BITS) - 1


@inline
def key_of(ip: int) -> int:
    return (ip ^ ip >> KEY_BITS) % (1 << KEY_BITS)


@component
class RecentLoads:
    """A ring that is written backwards, so that a search meets the newest first. Age 0 is the newest."""

    newest: int
    keys: Ints
    values: Ints
    addresses: Ints
    sizes: Ints

    def __init__(self) -> None:
        self.keys, self.sizes = Ints(RECENT, KEY_BITS, signed=False), Ints(RECENT, 4, signed=False)
        self.values, self.addresses = (Ints(RECENT, ADDRESS_BITS, signed=False) for _ in range(2))

    @inline
    def add(self, key: int, address: int, value: int, size: int) -> None:
        slot = self.newest = (self.newest - 1) % RECENT
        self.keys[slot], self.addresses[slot], self.values[slot], self.sizes[slot] = (
            key,
            address,
            value,
            min(size, 8),
        )

    def copy(self, other: RecentLoads) -> None:
        self.newest = other.newest
        for slot in range(RECENT):
            self.keys[slot], self.values[slot] = other.keys[slot], other.values[slot]
            self.addresses[slot] = other.addresses[slot]

    @inline
    def slot_of(self, age: int) -> int:
        return (self.newest + age) % RECENT

    @inline
    def age_of(self, slot: int) -> int:
        return (slot - self.newest) % RECENT

    def find(self, key: int, lag: int) -> int:
        """The slot of the load's latest run but `lag`, or -1."""
        slot, age = -1, 0
        for _ in range(lag + 1):
            start = self.slot_of(age)
            count = min(RECENT - age, RECENT - start)
            slot = self.keys.find(key, start, count)
            if slot < 0:
                slot = self.keys.find(key, 0, RECENT - age - count)
            if slot < 0:
                return -1
            age = self.age_of(slot) + 1
        return slot
