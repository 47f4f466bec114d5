"""Runs a trace through a machine, and turns its counters into the metrics of docs/metrics.md."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from corewise.jit import storage_bytes
from corewise.machine.ledger import FATES, ISSUERS, WARM_UP_ISSUER, Fate, Outcome
from corewise.machine.machine import Machine
from corewise.machine.memory.cache import ISSUER_SHIFT
from corewise.traces.trace import LINE_BYTES, Trace

Counters = dict[str, Any]
Result = dict[str, Any]

CURVE_POINTS = 50
FATE_NAMES = [fate.name.lower() for fate in Fate]
_CACHE_COUNTERS = ("accesses", "misses", "merges", "covered")


def measure(
    machine: Machine, trace: Trace, warmup: int, on_warm: Callable[[], None] = lambda: None
) -> Result:
    """Simulate all of a trace of known length, and report on what follows the first `warmup` instructions."""
    assert trace.instructions is not None and 0 <= warmup < trace.instructions
    samples = {trace.instructions * point // CURVE_POINTS for point in range(CURVE_POINTS + 1)}
    points, batches = [], trace.batches()
    for stop in sorted({*samples, warmup}):
        while machine.instructions < stop:
            if not machine.left_in_batch:
                machine.start(next(batches))
            machine.run(min(stop - machine.instructions, machine.left_in_batch))
        if stop in samples:
            points.append(_curve_counters(machine))
        if stop == warmup:
            warmed_up = end_warm_up(machine)
            on_warm()
    curve = [_curve_point(end["instructions"], _between(start, end)) for start, end in pairwise(points)]
    return result_since(machine, warmed_up) | {"curve": curve}


def end_warm_up(machine: Machine) -> Counters:
    _disown_prefetches(machine)
    machine.pipeline.forget_registers()
    return _counters(machine)


def _counters(machine: Machine) -> Counters:
    ledger, caches = machine.ledger, [("l1i", machine.l1i), *machine.caches.items()]
    return {
        "instructions": machine.instructions,
        "cycles": machine.cycles,
        "mispredictions": machine.pipeline.front_end.mispredictions,
        "caches": {
            level: {name: getattr(cache, name) for name in _CACHE_COUNTERS} for level, cache in caches
        },
        "tlbs": {name: getattr(machine, name).misses for name in ("itlb", "dtlb", "stlb")},
        "dram": {name: getattr(machine.dram, name) for name in ("reads", "writes", "row_hits")},
        "outcomes": ledger.outcomes.values.copy(),
        "plain_hits": ledger.accesses - ledger.events,
        "fates": ledger.fates.values.reshape(ISSUERS, FATES).copy(),
        "requested": np.array([each.requests.requested for each in machine.attachments], np.int64),
        "shadows": np.array([each.requests.shadows for each in machine.attachments], np.int64),
        "distances": {
            "accesses": ledger.distances_in_accesses.values.copy(),
            "events": ledger.distances_in_events.values.copy(),
        },
    }


def _between(start: Any, end: Any) -> Any:
    return {key: _between(start[key], end[key]) for key in end} if isinstance(end, dict) else end - start


def _disown_prefetches(machine: Machine) -> None:
    """What was requested during warm-up must not get its fate afterwards, or the fates would not sum."""
    for cache in machine.caches.values():
        flags = cache.flags.values
        flags[flags >> ISSUER_SHIFT != 0] |= WARM_UP_ISSUER << ISSUER_SHIFT


def result_since(machine: Machine, warmed_up: Counters) -> Result:
    counted = _between(warmed_up, _counters(machine))
    instructions, fates, dram = counted["instructions"], counted["fates"], counted["dram"]
    # Found in the caches and not by subtraction, so that the sum of the fates is a real check.
    for cache in machine.caches.values():
        fates[:, Fate.PENDING] += np.bincount(cache.unsettled_issuers(), minlength=ISSUERS)
    never_hit = fates[1:WARM_UP_ISSUER, [Fate.EVICTED_UNUSED, Fate.PENDING]].sum()

    def per_thousand(count: int) -> float:
        return float(1000 * count / instructions)

    return {
        "instructions": instructions,
        "cycles": counted["cycles"],
        "ipc": _ipc(counted),
        "branch_mpki": per_thousand(counted["mispredictions"]),
        "caches": {
            level: cache | {"mpki": per_thousand(cache["misses"]), "coverage": coverage_of(cache)}
            for level, cache in counted["caches"].items()
        },
        "tlbs": {
            name: {"misses": misses, "mpki": per_thousand(misses)} for name, misses in counted["tlbs"].items()
        },
        "dram": dram | {"bytes": LINE_BYTES * (dram["reads"] + dram["writes"])},
        "outcomes": {outcome.name.lower(): int(counted["outcomes"][outcome]) for outcome in Outcome}
        | {"hit_older_demand": counted["plain_hits"], "prefetch_never_hit": int(never_hit)},
        "prefetchers": _prefetchers(machine, counted),
        "distances": {unit: counts.tolist() for unit, counts in counted["distances"].items()},
    }


def _prefetchers(machine: Machine, counted: Counters) -> Result:
    def account(members: list[int]) -> Result:
        fates = counted["fates"][1:][members].sum(axis=0)
        return {
            "name": "+".join(machine.installed[member].name for member in members),
            "storage_bytes": storage_bytes(*(machine.installed[member].prefetcher for member in members)),
            "reserved_ways": sum(machine.installed[member].prefetcher.reserved_ways for member in members),
            "attributes": sorted(frozenset().union(*(machine.parts[member] for member in members))),
            "requested": int(counted["requested"][members].sum()),
            "shadows": int(counted["shadows"][members].sum()),
            "fates": dict(zip(FATE_NAMES, fates.tolist(), strict=True)),
        }

    levels: Result = {}
    for level in machine.caches:
        if members := [
            index for index, each in enumerate(machine.installed) if each.placement.level == level
        ]:
            levels[level] = account(members)
            levels[level] |= {
                "coverage": coverage_of(counted["caches"][level]),
                **rates_of(levels[level]["fates"]),
            }
            if len(members) > 1:
                levels[level]["members"] = [account([member]) for member in members]
    return levels


def rates_of(fates: dict[str, int]) -> dict[str, float | None]:
    used = fates["timely"] + fates["late"]
    return {
        "accuracy": _ratio(used, used + fates["evicted_unused"] + fates["pending"]),
        "timeliness": _ratio(fates["timely"], used),
    }


def _curve_counters(machine: Machine) -> Counters:
    l1d, fates = machine.caches["l1d"], machine.ledger.fates.values.reshape(ISSUERS, FATES).sum(axis=0)
    return {
        **{"instructions": machine.instructions, "cycles": machine.cycles},
        **{"covered": l1d.covered, "misses": l1d.misses},
        **dict(zip(FATE_NAMES, fates.tolist(), strict=True)),
    }


def _curve_point(instructions: int, counted: Counters) -> Result:
    """Within a stretch, accuracy is over the prefetches that met their fate in it."""
    return {
        "instructions": instructions,
        "ipc": _ipc(counted),
        "coverage": coverage_of(counted),
        "accuracy": rates_of(counted)["accuracy"],
    }


def _ipc(counted: Counters) -> float:
    return float(counted["instructions"] / max(counted["cycles"], 1))


def coverage_of(cache: Counters) -> float | None:
    return _ratio(cache["covered"], cache["covered"] + cache["misses"])


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
