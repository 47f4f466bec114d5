"""A program's result, estimated from the weighted runs of its SimPoints."""

import math
from collections import defaultdict

from corewise.machine.measurement import Result
from corewise.studies.prefetching.baselines import compare_with_baselines
from corewise.studies.prefetching.totals import summed, totals_of

_SHARED = "groups", "prefetcher", "machine", "seed", "warmup", "curve", "settings"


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
    whole = {key: heaviest[key] for key in _SHARED} | totals_of(runs, scales)
    return whole | {
        "trace": heaviest["program"],
        "simpoints": len(runs),
        "ipc": instructions / whole["cycles"],
        "energy": summed([run["energy"] for run in runs], [run["weight"] for run in runs]),
    }
