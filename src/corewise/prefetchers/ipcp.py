from typing import ClassVar

from corewise.jit import Ints, component
from corewise.learning.hashing import hash_into
from corewise.machine.memory.level import PAGE_LINE_BITS
from corewise.machine.prefetcher import Access, Fill, Prefetcher, Presets
from corewise.prefetchers.parts.counters import saturated, vote_for
from corewise.prefetchers.parts.fifo import Fifo
from corewise.prefetchers.parts.limits import Distance, Entries
from corewise.prefetchers.parts.pages import DELTA_BITS, same_page, signed_with
from corewise.prefetchers.parts.table import Table

STREAM, CONSTANT, COMPLEX, NEXT_LINE = range(4)
MOST_DEGREES = (6, 3, 3, 1)
IP_TAG_BITS, SIGNATURE_BITS = 9, 7
KEPT_LINE_BITS = PAGE_LINE_BITS + 2  # Enough to tell the next page from the last.
REGIONS, REGION_BITS, UNDECIDED = 8, 5, 32
EPOCH_FILLS, LOW_ACCURACY, HIGH_ACCURACY = 256, 40, 75
MPKI_EPOCH, MOST_MPKI = 256, 50


@component
class DenseRegions:
    """The last few 2 KiB regions. One is a stream if most of it is used, or if it follows one that was."""

    dense_lines: int
    regions: Table
    used: Ints
    counts: Ints
    follows_dense: Ints
    forwards: Ints

    def __init__(self, dense_lines: int) -> None:
        self.dense_lines, self.regions = dense_lines, Table(REGIONS, REGIONS, KEPT_LINE_BITS - REGION_BITS)
        self.used = Ints(REGIONS, 1 << REGION_BITS, signed=False)
        self.counts = Ints(REGIONS, REGION_BITS + 1, signed=False)
        self.follows_dense, self.forwards = Ints(REGIONS, 1, signed=False), Ints(REGIONS, 6, signed=False)

    def direction(self, line: int, stride: int) -> int:
        """Record a step to `line`. Returns 1 or -1 in a stream, and otherwise 0."""
        last = self.regions.find(self._region(line - stride))
        was_dense = last >= 0 and self.counts[last] >= self.dense_lines
        slot = self.regions.use(self._region(line))
        if slot < 0:
            slot = self.regions.insert(self._region(line))
            self.used[slot] = self.counts[slot] = self.follows_dense[slot] = 0
            self.forwards[slot] = UNDECIDED
        bit = 1 << line % (1 << REGION_BITS)
        self.counts[slot] += self.used[slot] & bit == 0
        self.used[slot] |= bit
        self.follows_dense[slot] |= was_dense
        self.forwards[slot] = saturated(self.forwards[slot] + (1 if stride > 0 else -1), 2 * UNDECIDED - 1)
        if self.follows_dense[slot] or self.counts[slot] >= self.dense_lines:
            return 1 if self.forwards[slot] > UNDECIDED else -1
        return 0

    def _region(self, line: int) -> int:
        return line % (1 << KEPT_LINE_BITS) >> REGION_BITS


@component
class Ipcp(Prefetcher):
    """The instruction pointer classifier (Pakalapati and Panda, 2020).

    A load is, in order of priority, part of a global stream through dense regions, a constant stride, or
    a complex one that a signature of its last strides predicts. Failing those it fetches the next line,
    unless misses are frequent. Each class's accuracy sets its degree, and a throttled class lets the
    next one try. As in the authors' code a region's tag has three bits, so distant regions share a record
    and streams are readily assumed. Departure: the paper's second, smaller prefetcher at the L2 is left out.
    """

    presets: ClassVar[Presets] = {"tuned": {"cross_pages": True}}

    cross_pages: bool
    tags: Ints
    defended: Ints
    last_lines: Ints
    strides: Ints
    confidences: Ints
    signatures: Ints
    next_strides: Ints
    next_confidences: Ints
    dense: DenseRegions
    requested: Fifo
    line_classes: Ints
    fills: Ints
    useful: Ints
    degrees: Ints
    misses: int
    epoch_start: int
    misses_often: bool

    def __init__(
        self,
        entries: Entries = 64,
        dense_lines: Distance = 24,
        cross_pages: bool = False,
    ) -> None:
        self.cross_pages = cross_pages
        self.tags, self.defended = Ints(entries, IP_TAG_BITS, signed=False), Ints(entries, 1, signed=False)
        self.last_lines = Ints(entries, KEPT_LINE_BITS, signed=False)
        self.strides, self.confidences = Ints(entries, DELTA_BITS), Ints(entries, 2, signed=False)
        self.signatures = Ints(entries, SIGNATURE_BITS, signed=False)
        self.next_strides = Ints(1 << SIGNATURE_BITS, DELTA_BITS)
        self.next_confidences = Ints(1 << SIGNATURE_BITS, 2, signed=False)
        self.dense, self.requested = DenseRegions(dense_lines), Fifo(32, tag_bits=12)
        self.line_classes = Ints(768, 2, signed=False)  # As many as the L1D has lines.
        classes = len(MOST_DEGREES)
        self.fills, self.useful = Ints(classes, 9, signed=False), Ints(classes, 9, signed=False)
        self.degrees = Ints(classes, 3, signed=False)
        self.degrees.values[:] = MOST_DEGREES

    def on_access(self, access: Access) -> None:
        self._measure(access)
        slot = self._entry(access)
        if slot < 0:
            return
        half = 1 << KEPT_LINE_BITS - 1
        stride = (access.line - self.last_lines[slot] + half) % (2 * half) - half
        if stride == 0:
            return
        self.last_lines[slot] = access.line
        vote_for(stride, self.strides, self.confidences, slot)
        vote_for(stride, self.next_strides, self.next_confidences, self.signatures[slot])
        self.signatures[slot] = signed_with(self.signatures[slot], stride, 1, SIGNATURE_BITS)

        direction, is_constant = self.dense.direction(access.line, stride), self.confidences[slot] > 1
        if direction:
            self._run_ahead(access, STREAM, direction)
            if self.degrees[STREAM] >= MOST_DEGREES[STREAM] // 2:
                return
        if is_constant:
            self._run_ahead(access, CONSTANT, self.strides[slot])
            if self.degrees[CONSTANT] > 1:
                return
        is_complex = self._follow_signature(access, self.signatures[slot])
        if not (direction or is_constant or is_complex or self.misses_often):
            self._request(access, NEXT_LINE, access.line + 1)

    def on_fill(self, fill: Fill) -> None:
        if not fill.was_prefetch:
            return
        kind = self.line_classes[fill.line % len(self.line_classes)]
        self.fills[kind] += 1
        if self.fills[kind] == EPOCH_FILLS:
            accuracy = 100 * self.useful[kind] // EPOCH_FILLS
            step = 1 if accuracy > HIGH_ACCURACY else -1 if accuracy < LOW_ACCURACY else 0
            self.degrees[kind] = max(1, min(self.degrees[kind] + step, MOST_DEGREES[kind]))
            self.fills[kind] = self.useful[kind] = 0

    def _measure(self, access: Access) -> None:
        if access.first_use:
            kind = self.line_classes[access.line % len(self.line_classes)]
            self.useful[kind] = min(self.useful[kind] + 1, EPOCH_FILLS)
        self.misses += not access.hit
        if self.misses == MPKI_EPOCH:
            self.misses_often = MOST_MPKI * (access.instructions - self.epoch_start) < 1000 * MPKI_EPOCH
            self.misses, self.epoch_start = 0, access.instructions

    def _entry(self, access: Access) -> int:
        """The load's slot, or -1. It takes another's only at the second try."""
        slot, tag = hash_into(access.ip, len(self.tags)), access.ip % (1 << IP_TAG_BITS)
        if self.tags[slot] == tag:
            self.defended[slot] = 1
            return slot
        if not self.defended[slot]:
            self.tags[slot], self.last_lines[slot] = tag, access.line
            self.strides[slot] = self.confidences[slot] = self.signatures[slot] = 0
        self.defended[slot] ^= 1
        return -1

    def _run_ahead(self, access: Access, kind: int, stride: int) -> None:
        for ahead in range(1, self.degrees[kind] + 1):
            self._request(access, kind, access.line + ahead * stride)

    def _follow_signature(self, access: Access, signature: int) -> bool:
        line, predicted = access.line, False
        for _ in range(self.degrees[COMPLEX]):
            stride = self.next_strides[signature]
            line += stride
            if self.next_confidences[signature]:
                self._request(access, COMPLEX, line)
                predicted = True
            signature = signed_with(signature, stride, 1, SIGNATURE_BITS)
        return predicted

    def _request(self, access: Access, kind: int, line: int) -> None:
        reaches = self.cross_pages or same_page(line, access.line)
        if reaches and self.requested.find(line) < 0 and access.prefetch(line):
            self.requested.insert(line)
            self.line_classes[line % len(self.line_classes)] = kind
