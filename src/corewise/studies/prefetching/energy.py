"""Energy and power, estimated from what a simulated run did. docs/thermal-scheduling.md has the model.

The constants are round figures for a 4 GHz desktop core. They rank prefetchers; they are not calibrated.
"""

import math
from typing import Any

import numpy as np

from corewise.machine.measurement import Result
from corewise.traces.trace import LINE_BYTES

CLOCK_HZ = 4e9
CYCLE_NJ, INSTRUCTION_NJ, DRAM_LINE_NJ = 0.75, 1.0, 10.0
# A look-up costs this in an array of that size, and grows with the square root of the size.
LOOKUP_NJ, LOOKUP_BYTES = 0.1, 32 * 1024
PHASES = 50


def energy_of(run: Result) -> dict[str, float]:
    """Nanojoules an instruction, by where they go. `prefetching` is look-ups, fills and its own tables."""
    machine, caches = run["settings"]["machine"], run["caches"]
    lookup_nj = {
        level: _lookup_nj(LINE_BYTES * machine[level]["sets"] * machine[level]["ways"]) for level in caches
    }
    parts = {
        "core": CYCLE_NJ * run["cycles"] + INSTRUCTION_NJ * run["instructions"],
        "caches": sum(
            lookup_nj[level] * (each["accesses"] + each["misses"]) for level, each in caches.items()
        ),
        "prefetching": sum(_prefetching_nj(run, level, lookup_nj) for level in run["prefetchers"]),
        "dram": DRAM_LINE_NJ * (run["dram"]["reads"] + run["dram"]["writes"]),
    }
    return {part: nj / run["instructions"] for part, nj in (parts | {"total": sum(parts.values())}).items()}


def phase_watts(run: Result) -> list[float]:
    """The core's power in equal stretches of time after the warm-up. DRAM is off the chip."""
    energy, curve = energy_of(run), run["curve"]
    instruction_nj = INSTRUCTION_NJ + energy["caches"] + energy["prefetching"]
    ends, ipc = (np.array([point[key] for point in curve]) for key in ("instructions", "ipc"))
    end_cycles = np.cumsum(np.diff(np.maximum(ends, run["warmup"]), prepend=run["warmup"]) / ipc)
    middles = (np.arange(PHASES) + 0.5) / PHASES * end_cycles[-1]
    watts: Any = (CYCLE_NJ + instruction_nj * ipc[np.searchsorted(end_cycles, middles)]) * CLOCK_HZ / 1e9
    return list(watts.tolist())


def _prefetching_nj(run: Result, level: str, lookup_nj: dict[str, float]) -> float:
    account, cache = run["prefetchers"][level], run["caches"][level]
    looked_up = account["requested"] - account["fates"]["dropped"]
    sent = looked_up - account["fates"]["redundant"]
    # The caches are listed from the top, and a prefetch is taken to pass through all below its own.
    path_nj = sum(list(lookup_nj.values())[list(lookup_nj).index(level) :])
    sees_hits = any(
        each["level"] == level and each["trigger"] == "all" for each in run["settings"]["prefetchers"]
    )
    events = cache["accesses"] if sees_hits else cache["misses"] + cache["covered"]
    own_nj = _lookup_nj(account["storage_bytes"] or 0)
    return float(looked_up * lookup_nj[level] + sent * path_nj + events * own_nj)


def _lookup_nj(size_bytes: int) -> float:
    return LOOKUP_NJ * math.sqrt(size_bytes / LOOKUP_BYTES)
