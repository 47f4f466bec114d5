"""Traces as NumPy arrays."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from corewise.api.arguments import Count, File, count_of, path_of
from corewise.errors import InputError
from corewise.settings import unknown
from corewise.studies.files import DEMO_TRACES
from corewise.traces import open_trace
from corewise.traces.summary import summarise
from corewise.traces.trace import Batch, Trace

Columns = dict[str, NDArray[Any]]


def demo_traces() -> list[Path]:
    """The three short traces that come with corewise."""
    return sorted(DEMO_TRACES.glob("*.cwt"))


def info(trace: File) -> dict[str, Any]:
    """Check a whole trace, and say what it holds."""
    return summarise(open_trace(path_of(trace)))


def batches(
    trace: File, of: Literal["accesses", "instructions"] = "accesses", *, instructions: Count = None
) -> Iterator[Columns]:
    """Stream a trace as dictionaries of flat arrays, with an item for each access or each instruction."""
    if of not in _COLUMNS:
        raise InputError(unknown("kind of batch", of, _COLUMNS))
    opened, count = open_trace(path_of(trace)), count_of(instructions, "instructions")
    return _streamed(opened if count is None else opened.head(count), of)


def _streamed(trace: Trace, of: str) -> Iterator[Columns]:
    before = 0
    for batch in trace.batches():
        columns = _COLUMNS[of](batch)
        columns["instruction"] += before
        before += len(batch)
        yield columns


def _accesses(batch: Batch) -> Columns:
    loads, stores = (batch.table[kind].astype(np.int64)[batch.entries] for kind in ("loads", "stores"))
    counts = loads + stores
    owner = np.repeat(np.arange(len(batch)), counts)
    first_store = np.cumsum(counts) - stores
    return {
        "instruction": owner,
        "ip": batch.table["ip"][batch.entries[owner]],
        "is_store": np.arange(len(owner)) >= first_store[owner],
        **batch.columns,
    }


def _instructions(batch: Batch) -> Columns:
    names = "ip", "loads", "stores", "branch", "taken"
    return {"instruction": np.arange(len(batch))} | {name: batch.table[name][batch.entries] for name in names}


_COLUMNS = {"accesses": _accesses, "instructions": _instructions}
