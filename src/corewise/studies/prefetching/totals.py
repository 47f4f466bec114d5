"""Several runs' counts as one result: the cores of a mix, or the SimPoints of a program."""

from typing import Any

from corewise.machine.measurement import Result, coverage_of, rates_of

_COUNTS = "instructions", "cycles", "caches", "dram", "outcomes", "distances", "prefetchers", "first_touches"


def totals_of(runs: list[Result], scales: list[float]) -> Result:
    """Counts are scaled and added, and rates are worked out again. Storage stays that of one."""
    whole = {
        key: summed([run[key] for run in runs], scales) for key in _COUNTS if all(key in run for run in runs)
    }
    whole["instructions"] = round(whole["instructions"])
    for cache in whole["caches"].values():
        cache["mpki"] = 1000 * cache["misses"] / whole["instructions"]
        cache["coverage"] = coverage_of(cache)
    for level, account in whole["prefetchers"].items():
        first = runs[0]["prefetchers"][level]
        account |= {key: first[key] for key in ("storage_bytes", "reserved_ways", "attributes")}
        account |= {"coverage": whole["caches"][level]["coverage"], **rates_of(account["fates"])}
    return whole


def summed(values: list[Any], scales: list[float]) -> Any:
    if isinstance(values[0], dict):
        keys = [key for key in values[0] if key not in ("attributes", "members")]
        return {key: summed([each[key] for each in values], scales) for key in keys}
    if isinstance(values[0], list):
        return [summed(list(each), scales) for each in zip(*values, strict=True)]
    if all(isinstance(each, int | float) for each in values):
        return sum(each * scale for each, scale in zip(values, scales, strict=True))
    return values[0]
