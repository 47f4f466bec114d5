"""Columns as differences from the same instruction's last access, which compress far better."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from corewise.jit import Int32s, Int64s, compiled, component
from corewise.traces.trace import Batch


def origin_of_bases(columns: Mapping[str, NDArray[np.int64]]) -> NDArray[np.int64]:
    """Without an index, a base only repeats its address, so it is stored as the distance from that."""
    return np.where(columns["index"], 0, columns["address"])


@component
class Deltas:
    """Codes the columns of one batch. Each access slot of each row of the table is a series of its own."""

    series: Int32s
    last: Int64s

    def __init__(self, batch: Batch, accesses: int) -> None:
        counts = batch.table["loads"].astype(np.int32) + batch.table["stores"]
        first_series = np.cumsum(counts, dtype=np.int32) - counts
        self.series = Int32s.over(np.empty(accesses + 1, np.int32))
        self.last = Int64s(int(counts.sum()))
        packed = Int32s.over(first_series << 4 | counts)
        if compiled(self._assign_series)(packed, Int32s.over(batch.entries)) != accesses:
            raise ValueError("the accesses do not match the instructions")

    def encoded(self, column: NDArray[np.int64]) -> NDArray[np.int64]:
        return self._coded(column, decoding=False)

    def decoded(self, column: NDArray[np.int64]) -> NDArray[np.int64]:
        return self._coded(column, decoding=True)

    def _coded(self, column: NDArray[np.int64], decoding: bool) -> NDArray[np.int64]:
        result = np.empty_like(column)
        self.last.values[:] = 0
        compiled(self._code)(Int64s.over(column), Int64s.over(result), decoding)
        return result

    def _assign_series(self, first_and_count: Int32s, entries: Int32s) -> int:
        """Returns the number of accesses, or -1 if the entries do not fit the table or the columns."""
        access = 0
        for position in range(len(entries)):
            row = entries[position]
            if not 0 <= row < len(first_and_count):
                return -1
            first, count = first_and_count[row] >> 4, first_and_count[row] & 15
            if access + count >= len(self.series):
                return -1
            # Written even when there is no access, since a branch on that would be unpredictable.
            self.series[access] = first
            if count > 1:
                for slot in range(1, count):
                    self.series[access + slot] = first + slot
            access += count
        return access

    def _code(self, source: Int64s, result: Int64s, decoding: bool) -> None:
        for access in range(len(source)):
            series, given = self.series[access], source[access]
            result[access] = self.last[series] + given if decoding else given - self.last[series]
            self.last[series] = result[access] if decoding else given
