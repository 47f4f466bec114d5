"""Tune schedulers by the search of tune.py, each with the same budget, on seeds that no table uses.

The score is kelvins off the mean peak, plus a fifth of those off the maximum, less a penalty for each
per cent by which response is more than `MOST_SLOWDOWN` longer than linux's.
"""

import argparse
from functools import cache
from statistics import fmean

from tune import tune

from corewise.studies.policies.schedulers import parse_scheduler
from corewise.thermal.simulator.chip import Chip
from corewise.thermal.simulator.measurement import Experiment
from corewise.thermal.simulator.scenario import Scenario
from corewise.thermal.simulator.simulation import topology_of

SEEDS = range(1000, 1008)
SCENARIOS = [Scenario(chip=chip, load=load) for chip in ("4x2", "4x4") for load in (0.3, 0.6)]
MOST_SLOWDOWN, PENALTY_K = 2.75, 1.0
# The search compares scores by ratio, and this makes its least gain about 0.03 K.
OFFSET_K = 15

# The first value of each setting is the starting point.
LEARNING = {
    "gamma": [0.9, 0.0, 0.3, 0.6],
    "epsilon": [0.3, 0.1, 0.6, 1.0],
    "settling": [200, 20, 60, 600],
}
OTHER_RATES = {"alpha": [0.8, 0.1, 0.3]}
# Both are given the same slowdown, so that the comparison is at equal cost.
BUDGET = {"slowdown": [0.025], "level_k_per_s": [0.03, 0.003, 0.01, 0.1]}
SPACES = {
    "linux-capped": {"rise_k": [24, 14, 16, 18, 21, 28, 34], **BUDGET},
    "ltb": {**LEARNING, **OTHER_RATES, "hidden": [32, 8, 64], "threshold_c": [80, 60, 70, 100]},
    "dsm": {
        **LEARNING,
        **OTHER_RATES,
        "frequencies": [3, 2, 6, 12],
        "weight": [10, 3, 30, 100],
        "threshold_c": [80, 70, 90, 110],
    },
    "releta": {  # Its learning rate is the paper's.
        **LEARNING,
        "values": ["network", "table"],
        "reward": ["core", "mean"],
        "hidden": [32, 8, 64],
        "time_constant_s,trend_s": [(0.2, 0.1), (0.02, 0.02), (0.05, 0.1), (1, 1)],
    },
    "predictive": {
        "give_k": [0.5, 0.01, 1, 2],
        "worth_k": [0.5, 0.2, 1],
        "softness_k": [4, 2, 8],
        "horizon_s": [0.3, 0.1, 1],
        "replan_s": [0.2, 0.06, 0.6],
        "caution": [1.15, 0.9, 1.4],
        **BUDGET,
    },
}


@cache
def runs_of(typed: str) -> list[dict]:
    choice, experiments = parse_scheduler(typed), [Experiment(each, Chip(each)) for each in SCENARIOS]
    return [
        each.measure(choice.build(topology_of(each.chip, each.scenario), seed), seed)
        for each in experiments
        for seed in SEEDS
    ]


def changes(typed: str) -> tuple[float, float, float]:
    pairs = list(zip(runs_of(typed), runs_of("linux"), strict=True))
    return (
        fmean(run["mean_peak_c"] - linux["mean_peak_c"] for run, linux in pairs),
        fmean(run["max_peak_c"] - linux["max_peak_c"] for run, linux in pairs),
        fmean(100 * (run["mean_response_s"] / linux["mean_response_s"] - 1) for run, linux in pairs),
    )


def score(typed: str) -> float:
    mean_k, max_k, slowdown = changes(typed)
    return max(OFFSET_K - mean_k - max_k / 5 - PENALTY_K * max(slowdown - MOST_SLOWDOWN, 0), 0.0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-s", "--scheduler", action="append", choices=list(SPACES))
    parser.add_argument("--budget", type=int, default=60, help="settings tried for each scheduler")
    arguments = parser.parse_args()
    for name in arguments.scheduler or SPACES:
        best, tried = tune(name, SPACES[name], score, arguments.budget)
        start, end = (
            "{:+.2f} K, {:+.1f} K, {:+.1f}%".format(*changes(each)) for each in (next(iter(tried)), best)
        )
        print(f"{start} -> {end} in {len(tried)} trials: {best}", flush=True)


if __name__ == "__main__":
    main()
