"""What a trace holds, found by reading and checking all of it."""

from collections import Counter
from typing import Any

import numpy as np

from corewise.traces.trace import INSTRUCTION_POINTER, Trace


def summarise(trace: Trace) -> dict[str, Any]:
    counts: Counter[str] = Counter(instructions=0, loads=0, stores=0, branches=0)
    for batch in trace.batches():
        dict(batch.columns)  # A column is decoded, and so checked, only when it is used.
        table = batch.table
        # ChampSim's tracer leaves the branch flag clear on calls and returns.
        is_branch = (table["branch"] != 0) | np.any(table["written"] == INSTRUCTION_POINTER, axis=1)
        counts.update(
            instructions=len(batch),
            loads=batch.total(table["loads"]),
            stores=batch.total(table["stores"]),
            branches=batch.total(is_branch),
        )
    if trace.image:
        for number in range(trace.image.chunks):
            trace.image.chunk(number)
    return {
        "trace": trace.name,
        "format": trace.format,
        **counts,
        "has_values": "values" in trace.parts,
        "parts": sorted(trace.parts),
        "image_pages": len(trace.image.pages) if trace.image else 0,
        "named_functions": len(trace.symbols().functions) if trace.symbols else 0,
    }
