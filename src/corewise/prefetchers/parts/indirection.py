"""Reading indices ahead of the program, once it is known which loads use them: A[B[i]] and A[B[C[i]]]."""

from corewise.jit import Ints, component
from corewise.learning.hashing import mix
from corewise.machine.memory.level import LINE_BITS
from corewise.machine.prefetcher import Access, Fill, MachineView, Value
from corewise.prefetchers.parts.backlog import Backlog
from corewise.prefetchers.parts.counters import vote_for
from corewise.prefetchers.parts.fifo import Fifo
from corewise.prefetchers.parts.table import Table
from corewise.traces.trace import LINE_BYTES, WORD_BYTES

ADDRESS_BITS, KEY_BITS, STRIDE_BITS = 48, 16, 12
ADDRESS_MASK = (1 << ADDRESS_BITS) - 1
AWAITED, STREAM_DEGREE, MOST_RUN = 32, 4, 15


def key_of(ip: int) -> int:
    return mix(1, ip) % ((1 << KEY_BITS) - 1) + 1


def scaled(index: int, shift: int) -> int:
    """A negative shift is to the right, as for a vector of bits."""
    return (index << shift if shift >= 0 else index >> -shift) & ADDRESS_MASK


@component
class Indirection:
    """Streams of loads, and relations: one load's address is a base plus another's value, scaled.

    A stream fetches its next lines, and follows the trusted relations of the index `distance` steps ahead.
    A target that is itself an index is followed when its line arrives, up to `depth` levels; if it runs on
    through memory, so are the `range_items` after it in that line. Requests that are dropped are tried again.
    """

    distance: int
    depth: int
    range_items: int
    streams: Table
    last_addresses: Ints
    strides: Ints
    confidences: Ints
    runs: Ints
    targets: Fifo
    target_keys: Ints
    index_keys: Ints
    bases: Ints
    shifts: Ints
    sizes: Ints
    trusted: Ints
    awaited: Fifo
    awaited_addresses: Ints
    awaited_keys: Ints
    awaited_levels: Ints
    arrived: int  # A bit for each awaited index that can be read.
    backlog: Backlog

    def __init__(self, streams: int, relations: int, distance: int, depth: int, range_items: int) -> None:
        self.distance, self.depth, self.range_items = distance, depth, range_items
        self.streams = Table(streams, min(streams, 16), KEY_BITS)
        self.last_addresses = Ints(streams, ADDRESS_BITS, signed=False)
        self.strides, self.confidences = Ints(streams, STRIDE_BITS), Ints(streams, 2, signed=False)
        self.runs = Ints(streams, MOST_RUN.bit_length(), signed=False)
        self.targets, self.target_keys = Fifo(relations, KEY_BITS), Ints(relations, KEY_BITS, signed=False)
        self.index_keys = Ints(relations, KEY_BITS, signed=False)
        self.bases, self.shifts = Ints(relations, ADDRESS_BITS, signed=False), Ints(relations, 4)
        self.sizes, self.trusted = Ints(relations, 4, signed=False), Ints(relations, 1, signed=False)
        self.awaited, self.awaited_addresses = Fifo(AWAITED, 12), Ints(AWAITED, ADDRESS_BITS, signed=False)
        self.awaited_keys = Ints(AWAITED, KEY_BITS, signed=False)
        self.awaited_levels = Ints(AWAITED, 4, signed=False)
        self.backlog = Backlog(entries=16, per_access=2, busy_mshrs=1.0)

    def stride_of(self, key: int) -> int:
        """Zero unless the load is a stream."""
        slot = self.streams.find(key)
        return self.strides[slot] if slot >= 0 and self.confidences[slot] > 1 else 0

    def is_index(self, key: int) -> bool:
        return self.index_keys.find(key, 0, len(self.index_keys)) >= 0

    def relate(self, index_key: int, index: int, target_key: int, address: int, shift: int) -> int:
        """Each target has one relation, whose slot is returned."""
        slot = self.targets.find(target_key)
        slot = slot if slot >= 0 else self.targets.insert(target_key)
        self.index_keys[slot], self.target_keys[slot], self.trusted[slot] = index_key, target_key, 0
        self.bases[slot], self.shifts[slot] = address - scaled(index, shift), shift
        # Events do not give a load's size. The low half of a small 64-bit index serves as well.
        stride = abs(self.stride_of(index_key))
        self.sizes[slot] = WORD_BYTES if index >> 31 else stride if 0 < stride <= 2 else 4
        return slot

    def target_of(self, slot: int, index: int) -> int:
        return self.bases[slot] + scaled(index & ADDRESS_MASK, self.shifts[slot]) & ADDRESS_MASK

    def on_value(self, load: Value, key: int) -> bool:
        """Returns whether the load has taken a step along a stream."""
        slot = self.streams.use(key)
        if slot < 0:
            slot = self.streams.insert(key)
            self.last_addresses[slot], self.confidences[slot], self.runs[slot] = load.byte_address, 0, 0
        last = self.last_addresses[slot]
        stride, self.last_addresses[slot] = load.byte_address - last, load.byte_address
        if stride == 0:
            return False
        self.runs[slot] = min(self.runs[slot] + 1, MOST_RUN) if stride == self.strides[slot] else 0
        vote_for(stride, self.strides, self.confidences, slot)
        if self.confidences[slot] < 2 or self.runs[slot] == 0:
            return False
        if load.line != last >> LINE_BITS:
            step = stride if abs(stride) > LINE_BYTES else LINE_BYTES if stride > 0 else -LINE_BYTES
            for ahead in range(1, STREAM_DEGREE + 1):
                load.prefetch(load.byte_address + ahead * step >> LINE_BITS)
        # The start of a range is fetched by the relation that leads to it, and most ranges are short.
        is_range = self.range_items > 1 and self.targets.find(key) >= 0
        if self.is_index(key) and (self.runs[slot] == MOST_RUN or not is_range):
            self._await(load.machine, load.byte_address + self.distance * stride & ADDRESS_MASK, key, 1)
            self._follow_arrivals(load.machine)
        return True

    def on_access(self, access: Access) -> None:
        self.backlog.send(access)

    def on_fill(self, fill: Fill) -> None:
        slot = self.awaited.find(fill.line)
        while slot >= 0:
            self.awaited.remove(slot)
            self.arrived |= 1 << slot
            slot = self.awaited.find(fill.line)
        self._follow_arrivals(fill.machine)

    def _await(self, machine: MachineView, address: int, key: int, level: int) -> None:
        slot = self.awaited.insert(address >> LINE_BITS)
        self.awaited_addresses[slot], self.awaited_keys[slot], self.awaited_levels[slot] = address, key, level
        self.arrived &= ~(1 << slot)
        if machine.is_resident(address >> LINE_BITS):
            self.awaited.remove(slot)
            self.arrived |= 1 << slot
        else:
            self._request(machine, address >> LINE_BITS)

    def _follow_arrivals(self, machine: MachineView) -> None:
        """Goes once round the ring, so the work for one event is bounded."""
        newest = self.awaited.oldest - 1
        for turn in range(newest, newest + AWAITED):
            if self.arrived == 0:
                return
            slot = turn % AWAITED
            if self.arrived >> slot & 1:
                self.arrived ^= 1 << slot
                self._follow(
                    machine, self.awaited_addresses[slot], self.awaited_keys[slot], self.awaited_levels[slot]
                )

    def _follow(self, machine: MachineView, first: int, key: int, level: int) -> None:
        stride = self.stride_of(key) if level > 1 else 0
        items = (
            min(self.range_items, (LINE_BYTES - 1 - first % LINE_BYTES) // stride + 1) if stride > 0 else 1
        )
        for slot in range(len(self.index_keys)):
            if self.index_keys[slot] != key or not self.trusted[slot]:
                continue
            leads_on = level < self.depth and self.is_index(self.target_keys[slot])
            for item in range(items):
                target = self.target_of(slot, machine.read(first + item * stride, self.sizes[slot]))
                if leads_on:
                    self._await(machine, target, self.target_keys[slot], level + 1)
                elif not machine.is_resident(target >> LINE_BITS):
                    self._request(machine, target >> LINE_BITS)

    def _request(self, machine: MachineView, line: int) -> None:
        if not machine.request(line, 0):
            self.backlog.add(line)
