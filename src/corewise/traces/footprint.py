"""The lines that a trace touches for the first time. No cache of any size holds them."""

import numpy as np

from corewise.jit import Int64s, compiled, component
from corewise.traces.numbering import Numbering
from corewise.traces.trace import LINE_BYTES, Trace

_LINES_PER_WORD = 32


@component
class Footprint:
    regions: Numbering
    touched: Int64s  # A bit for each line.
    lines: int

    def __init__(self) -> None:
        self.regions = Numbering()
        self.touched = Int64s(len(self.regions.keys))

    def add(self, addresses: Int64s) -> None:
        done = compiled(self._add)(addresses, 0)
        while done < len(addresses):
            self.regions.grow()
            self.touched = Int64s.over(np.pad(self.touched.values, (0, len(self.touched))))
            done = compiled(self._add)(addresses, done)

    def _add(self, addresses: Int64s, start: int) -> int:
        for access in range(start, len(addresses)):
            if self.regions.crowded:
                return access
            line = addresses[access] // LINE_BYTES % (1 << 58)
            region = self.regions.get(line // _LINES_PER_WORD)
            if region < 0:
                region = self.regions.add(line // _LINES_PER_WORD)
            self.lines += ~self.touched[region] >> line % _LINES_PER_WORD & 1
            self.touched[region] |= 1 << line % _LINES_PER_WORD
        return len(addresses)


def first_touches(trace: Trace, warmup: int) -> int:
    """The data lines that it touches after the warm-up and not before."""
    footprint, warmed = Footprint(), 0
    for batch in trace.batches():
        if warmup > 0:
            footprint.add(
                Int64s.over((batch.head(warmup) if warmup < len(batch) else batch).columns["address"])
            )
            warmed = footprint.lines
        if warmup < len(batch):
            footprint.add(Int64s.over(batch.columns["address"]))
        warmup -= len(batch)
    return footprint.lines - warmed
