"""A run, with an account for each of its loads. docs/explain.md defines the figures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from corewise.jit import Int64s
from corewise.machine.core.ticks import TICK_BITS
from corewise.machine.ledger import FATES, WARM_UP_ISSUER, Fate, Outcome
from corewise.machine.machine import Machine
from corewise.machine.measurement import FATE_NAMES, Result, measure
from corewise.machine.memory.level import ADDRESS_MASK
from corewise.machine.profiling.causes import Traced
from corewise.machine.profiling.loads import (
    COUNTERS,
    DTLB_MISSES,
    FIRST_OUTCOME,
    FIRST_SERVED,
    FIRST_STALL,
    ROW_WORDS,
    STLB_MISSES,
    LoadProfile,
    Source,
)
from corewise.traces.trace import Trace

_SOURCE_NAMES = [source.name.lower() for source in Source]
_OUTCOME_NAMES = [outcome.name.lower() for outcome in Outcome]


@dataclass(frozen=True)
class Profile:
    """`rows` and `fates` go by the loads' numbers: the load at `ips[n]` has number n + 1."""

    result: Result
    rows: NDArray[np.int64]
    fates: NDArray[np.int64]

    def costliest_first(self) -> list[int]:
        """The numbers of the loads that ran."""
        ran = np.flatnonzero(self.rows[:, FIRST_SERVED:FIRST_STALL].sum(axis=1))
        return list(ran[np.argsort(-self.rows[ran, FIRST_STALL:].sum(axis=1), kind="stable")].tolist())

    def account(self, numbers: Sequence[int]) -> Result:
        """Of these loads together."""
        row, fates = (table[list(numbers)].sum(axis=0).tolist() for table in (self.rows, self.fates))
        served, outcomes = row[FIRST_SERVED:FIRST_STALL], row[FIRST_OUTCOME:COUNTERS]
        stalls = [ticks / (1 << TICK_BITS) for ticks in row[FIRST_STALL:]]
        return {
            "executions": sum(served),
            "stall_cycles": sum(stalls),
            "served_by": dict(zip(_SOURCE_NAMES, served, strict=True)),
            "stall_cycles_by": dict(zip(_SOURCE_NAMES, stalls, strict=True)),
            "tlb_misses": {"dtlb": row[DTLB_MISSES], "stlb": row[STLB_MISSES]},
            "outcomes": dict(zip(_OUTCOME_NAMES, outcomes, strict=True))
            | {"hit_older_demand": sum(served) - sum(outcomes)},
            "triggered": dict(zip(FATE_NAMES, fates, strict=True)),
        }


def load_ips(trace: Trace) -> NDArray[np.int64]:
    ips = np.zeros(0, np.int64)
    for batch in trace.batches():
        ips = np.union1d(ips, batch.table["ip"][batch.table["loads"] > 0] & ADDRESS_MASK)
    return ips


def profile(machine: Machine, trace: Trace, warmup: int, ips: NDArray[np.int64]) -> Profile:
    """`ips` are the trace's `load_ips`."""
    loads, ledger, pipeline = LoadProfile(machine, Int64s.over(ips)), machine.ledger, machine.pipeline
    ledger.itemises, ledger.fates_by_cause = True, Int64s((len(ips) + 1) * FATES)
    pipeline.watched, pipeline.profiled, pipeline.profile = True, True, loads
    for attachment in machine.attachments:
        attachment.prefetcher = Traced(attachment, loads)
    rows, fates = loads.rows.values.reshape(-1, ROW_WORDS), ledger.fates_by_cause.values.reshape(-1, FATES)

    def forget_warm_up() -> None:
        rows[:] = fates[:] = 0

    result = measure(machine, trace, warmup, forget_warm_up)
    for cache in machine.caches.values():
        issuers = cache.unsettled_issuers()
        np.add.at(fates[:, Fate.PENDING], cache.causes.values[(issuers > 0) & (issuers < WARM_UP_ISSUER)], 1)
    return Profile(result, rows, fates)
