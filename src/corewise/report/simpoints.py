"""A program's result, estimated from the weighted runs of its SimPoints."""

import math
from collections import defaultdict
from typing import Any

from corewise.machine.measurement import Result
from corewise.studies.baselines import compare_with_baselines

_COUNTS = "cycles", "caches", "dram", "outcomes", "distances", "prefetchers", "first_touches"


def by_program(runs: list[Result]) -> list[Result]:
    """Other runs stay as they are. A program that lacks a SimPoint has no result."""
    slices = defaultdict(list)
    for run in runs:
        if "program" in run:
            slices[run["program"], run["prefetcher"], run["machine"], run["seed"]].append(run)
    programs = [
        _program(each) for each in slices.values() if math.isclose(sum(run["weight"] for run in each), 1)
    ]
    compare_with_baselines(programs)
    return [run for run in runs if "program" not in run] + programs


def _program(runs: list[Result]) -> Result:
    """What is weighted is each count per instruction, so CPI and never IPC. Curves are the heaviest's."""
    heaviest = max(runs, key=lambda run: run["weight"])
    instructions = sum(run["instructions"] for run in runs)
    scales = [run["weight"] * instructions / run["instructions"] for run in runs]
    whole = {
        key: value for key, value in heaviest.items() if key not in ("speedup", "relative_traffic", *_COUNTS)
    }
    whole |= {
        key: _sum([run[key] for run in runs], scales) for key in _COUNTS if all(key in run for run in runs)
    }
    whole |= {"trace": heaviest["program"], "simpoints": len(runs), "instructions": instructions}
    whole["ipc"] = instructions / whole["cycles"]
    whole["energy"] = _sum([run["energy"] for run in runs], [run["weight"] for run in runs])
    for cache in whole["caches"].values():
        cache["mpki"] = 1000 * cache["misses"] / instructions
        cache["coverage"] = _share(cache["covered"], cache["misses"])
    for level, account in whole["prefetchers"].items():
        fates = account["fates"]
        account["storage_bytes"] = heaviest["prefetchers"][level]["storage_bytes"]
        account["coverage"] = whole["caches"][level]["coverage"]
        account["accuracy"] = _share(
            fates["timely"] + fates["late"], fates["evicted_unused"] + fates["pending"]
        )
        account["timeliness"] = _share(fates["timely"], fates["late"])
    return whole


def _sum(values: list[Any], scales: list[float]) -> Any:
    if isinstance(values[0], dict):
        return {key: _sum([each[key] for each in values], scales) for key in values[0] if key != "attributes"}
    if isinstance(values[0], list):
        return [_sum(list(each), scales) for each in zip(*values, strict=True)]
    if all(isinstance(each, int | float) for each in values):
        return sum(each * scale for each, scale in zip(values, scales, strict=True))
    return values[0]


def _share(part: float, rest: float) -> float | None:
    return part / (part + rest) if part + rest else None
