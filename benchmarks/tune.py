"""Tune prefetchers on the given traces, each by the same search with the same budget.

From the starting point below, one setting at a time takes the best of its values, if that gains at
least `LEAST_GAIN` in geometric-mean speed-up. When none does, three settings are changed at random
and the climb starts again, until the budget is spent.
"""

import argparse
import random
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from corewise.jit import storage_bits
from corewise.machine.loading import load_machine
from corewise.settings import parse_count
from corewise.studies.policies.prefetchers import parse_choices
from corewise.studies.prefetching.runner import Plan, run_plan

LEAST_GAIN = 0.002
MOST_BYTES = 450_000  # No rival may be larger than sarsa-dqn, and each may be as large.

# The first value of each setting is the starting point: the published one, where there is one.
WHAT_IT_SEES = {"trigger": ["misses", "all"], "stores": [False, True]}
BELLS = [(10, 30, 90), (18, 30, 50), (0, 8, 48), (0, 16, 64), (0, 4, 24), (0, 30, 128)]
WINDOW = {"nearest,peak,farthest": BELLS, "floor": [0.3, 0.0, 0.6], "early": [0.3, -0.125, 0.6]}
BACKLOG = {
    "degree": [4, 1, 2, 8, 32],
    "buffer_entries": [256, 16, 64, 1024],
    "busy_mshrs": [1.0, 0.25, 0.5, 0.75],
}
SPACES = {
    "next-line": {"degree": [1, 2, 4, 8], "addresses": ["physical", "virtual"], "trigger": ["all", "misses"]},
    "ip-stride": {
        "skip_repeats": [False, True],
        "addresses,cross_pages": [("physical", False), ("virtual", True)],
        "degree": [3, 1, 2, 4, 8, 16, 32],
        "busy_mshrs": [0.5, 0.0, 0.75, 1.0],
        "trigger": ["all", "misses"],
        "stores": [False, True],
    },
    "markov": {
        "entries,successors": [(16384, 4), (4096, 4), (32768, 2), (57344, 1), (4096, 1)],
        "degree": [4, 1, 2],
        **WHAT_IT_SEES,
    },
    "sms": {
        "region_bits": [5, 2, 3, 4, 6],
        **BACKLOG,
        "pattern_entries": [16384, 256, 2048, 32768],
        "accumulation_entries": [64, 8, 16, 32, 256, 1024],
        "filter_entries": [32, 8, 16, 64, 256],
        "trigger": ["all", "misses"],
        "stores": [True, False],
    },
    "stems": {
        **BACKLOG,
        "lookahead": [16, 4, 8, 32, 64],
        "region_bits": [5, 4, 6],
        "sequence_length,pattern_entries": [(16, 4096), (8, 8192), (32, 2048), (64, 1024)],
        "active_entries": [64, 16, 32, 256],
        "log_entries": [16384, 1024, 4096],
        **WHAT_IT_SEES,
    },
    "context": {
        **WHAT_IT_SEES,
        **WINDOW,
        "delta_bits": [8, 12, 16, 24],
        "adapt": [True, False],
        "levels": [2, 1, 3, 4, 5],
        "samples": [2, 1, 4, 8, 16],
        "confident_points": [8, 1, 4, 16, 32, 64],
        "penalty_points": [2, 1, 4, 8],
        "links": [4, 2, 8, 16],
        "degree": [4, 1, 2, 8, 16],
        "queue_entries": [128, 64, 256, 512],
        "entries": [2048, 8192, 16384],
        "branch_bits": [4, 0, 2, 8],
        "epsilon": [0.2, 0.0, 0.5, 1.0],
        "busy_mshrs": [1.0, 0.5, 0.75],
        "filter_entries": [1024, 0, 256],
    },
    "sarsa": {
        **WHAT_IT_SEES,
        **WINDOW,
        "levels": [2, 1, 3, 4],
        "split_chance": [0.001, 0.0, 0.005, 0.02],
        "epsilon": [0.1, 0.01, 0.03, 0.2],
        "alpha": [0.2, 0.05, 0.1, 0.4],
        "gamma": [0.2, 0.05, 0.5],  # At zero it would no longer be Sarsa.
        "threshold": [0.1, -0.1, 0.0, 0.3],
        "penalty": [0.25, 0.1, 0.5],
        "actions": [4, 2, 8, 16],
        "entries": [4096, 1024, 16384],
        "delta_bits": [16, 8, 24],
        "branch_bits": [4, 2, 8],
    },
    "sarsa-dqn": {
        **WHAT_IT_SEES,
        **WINDOW,
        "penalty": [0.25, 0.1, 0.5],
        "degree": [4, 1, 2, 8],
        "ranges": [4, 2, 8],
        "margin": [0.0, -0.1, 0.1],
        "alpha": [0.1, 0.03, 0.3],
        "rate": [0.05, 0.01],
        "gamma": [0.2, 0.05, 0.5, 0.9],
        "target": ["sarsa", "q-learning"],
        "train_every": [4, 2, 8],
        "pull": [0.03, 0.01, 0.1],
        "filter_entries": [1024, 0, 256],
    },
}


def typed(name: str, point: dict) -> str:
    pairs = (
        f"{key}={value}"
        for keys, values in point.items()
        for key, value in zip(keys.split(","), values if "," in keys else [values], strict=True)
    )
    return f"{name}:{','.join(pairs)}"


def defaults_first(name: str) -> dict:
    settings, space = parse_choices(name)[0].settings, {}
    for keys, values in SPACES[name].items():
        default = tuple(settings[key] for key in keys.split(",")) if "," in keys else settings[keys]
        space[keys] = [default, *(value for value in values if value != default)]
    return space


def mean_ipc(plan: Plan, prefetcher: str, workers: int | None) -> float:
    choices = parse_choices(prefetcher)
    if any(storage_bits(choice.install(0).prefetcher) > 8 * MOST_BYTES for choice in choices):
        return 0.0
    runs = run_plan(replace(plan, prefetchers={prefetcher: choices}), workers=workers)
    return geometric_mean(run["ipc"] for run in runs)


def tune(
    name: str, space: dict, measure: Callable[[str], float], budget: int
) -> tuple[str, dict[str, float]]:
    """`measure` scores a policy as typed: positive, and higher is better."""
    tried = {}

    def score(point: dict) -> float:
        candidate = typed(name, point)
        if candidate not in tried and len(tried) < budget:
            tried[candidate] = measure(candidate)
        return tried.get(candidate, 0.0)

    def climbed(point: dict) -> dict:
        before = None
        while point != before:
            before = point
            for keys, values in space.items():
                best = max((point | {keys: value} for value in values), key=score)
                if score(best) > score(point) * (1 + LEAST_GAIN):
                    point = best
        return point

    best, generator = climbed({keys: values[0] for keys, values in space.items()}), random.Random(0)
    for _ in range(budget):
        shaken = {keys: generator.choice(space[keys]) for keys in generator.sample(list(space), 3)}
        if score(rival := climbed(best | shaken)) > score(best) * (1 + LEAST_GAIN):
            best = rival
    return typed(name, best), tried


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", nargs="+", type=Path, help="best converted to .cwt first")
    parser.add_argument("-p", "--prefetcher", action="append", choices=list(SPACES))
    parser.add_argument("--budget", type=int, default=250, help="settings tried for each prefetcher")
    parser.add_argument("-j", "--workers", type=int)
    parser.add_argument("-m", "--machine", default="champsim")
    parser.add_argument("--warmup", type=parse_count)
    parser.add_argument("--instructions", type=parse_count)
    parser.add_argument("--from-defaults", action="store_true", help="instead of the published settings")
    arguments = parser.parse_args()
    plan = Plan(
        arguments.traces, {}, load_machine(arguments.machine), [0], arguments.warmup, arguments.instructions
    )
    measure = partial(mean_ipc, plan, workers=arguments.workers)
    baseline = measure("none")
    for name in arguments.prefetcher or SPACES:
        space = defaults_first(name) if arguments.from_defaults else SPACES[name]
        best, tried = tune(name, space, measure, arguments.budget)
        start = next(iter(tried.values())) / baseline
        print(f"{start:.3f} -> {tried[best] / baseline:.3f} in {len(tried)} trials: {best}", flush=True)


if __name__ == "__main__":
    main()
