from typing import Annotated, ClassVar

from annotated_types import Interval

from corewise.jit import Ints, component
from corewise.machine.memory.level import LINE_BITS
from corewise.machine.prefetcher import Access, Fill, MachineView, Placement, Prefetcher, Presets
from corewise.prefetchers.parts.fifo import Fifo
from corewise.prefetchers.parts.limits import Distance, Levels
from corewise.traces.trace import LINE_BYTES, WORD_BYTES

AWAITED = 64
LEAST_POINTER, POINTER_ALIGNMENT = 1 << 20, 2


@component
class ContentDirected(Prefetcher):
    """Content-directed prefetching (Cooksey, Jourdan and Grunwald, 2002).

    Each line that arrives is scanned for words that look like pointers: even, not small, and equal to the
    line's own address above the low `near_bits`. Their targets are fetched, with `next_lines` more, and
    scanned in turn, up to `depth` links from a demand. A demand for such a line starts the count again.
    Departures: pointers have 64 bits, not 32, and only lines still on their way keep their depth.
    """

    placement = Placement("l2", trigger="misses", stores=True)
    needs = frozenset({"values", "memory"})
    presets: ClassVar[Presets] = {"tuned": {"next_lines": 0}}

    depth: int
    next_lines: int
    near_bits: int
    awaited: Fifo
    depths: Ints

    def __init__(
        self,
        depth: Levels = 3,
        next_lines: Distance = 3,
        near_bits: Annotated[int, Interval(ge=12, le=47)] = 32,
    ) -> None:
        self.depth, self.next_lines, self.near_bits = depth, next_lines, near_bits
        self.awaited = Fifo(AWAITED, tag_bits=24)
        self.depths = Ints(AWAITED, depth.bit_length(), signed=False)

    def on_access(self, access: Access) -> None:
        if access.late:
            self._await(access.line, 0)
        elif access.first_use:
            self._scan(access.machine, access.line, 0)

    def on_fill(self, fill: Fill) -> None:
        slot = self.awaited.find(fill.line)
        if slot >= 0:
            self.awaited.remove(slot)
            self._scan(fill.machine, fill.line, self.depths[slot])
        elif not fill.was_prefetch:
            self._scan(fill.machine, fill.line, 0)

    def _scan(self, machine: MachineView, line: int, depth: int) -> None:
        first = line << LINE_BITS
        for address in range(first, first + LINE_BYTES, WORD_BYTES):
            word = machine.read(address, WORD_BYTES)
            is_near = word >> self.near_bits == first >> self.near_bits
            if is_near and word >= LEAST_POINTER and word % POINTER_ALIGNMENT == 0:
                self._fetch(machine, word >> LINE_BITS, depth + 1)

    def _fetch(self, machine: MachineView, line: int, depth: int) -> None:
        if machine.is_resident(line) or self.awaited.find(line) >= 0:
            return
        if machine.request(line, 0) and depth < self.depth:
            self._await(line, depth)
        for ahead in range(1, self.next_lines + 1):
            machine.request(line + ahead, 0)

    def _await(self, line: int, depth: int) -> None:
        slot = self.awaited.find(line)
        self.depths[slot if slot >= 0 else self.awaited.insert(line)] = depth
