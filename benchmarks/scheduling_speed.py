"""Simulated seconds for each CPU second, by chip and scheduler, at load 0.6 and 20 ms steps."""

import argparse
import time

import numpy as np

from corewise.jit import Doubles, compiled
from corewise.schedulers import CATALOGUE
from corewise.studies.policies.schedulers import parse_scheduler
from corewise.thermal.simulator.chip import Chip
from corewise.thermal.simulator.scenario import Scenario
from corewise.thermal.simulator.simulation import Simulation, topology_of
from corewise.thermal.simulator.tasks import generated

TASKS = 10_000


def rate(chip: Chip, scenario: Scenario, typed: str) -> float:
    seconds = TASKS / (scenario.load * chip.cores)
    stream = generated(scenario, chip.cores, seconds, np.random.default_rng(0))
    scheduler = parse_scheduler(typed).build(topology_of(chip, scenario), seed=0)
    run = compiled(Simulation(chip, scenario, stream, scheduler, seed=0).run)
    peaks_c, started = Doubles(round(seconds / scenario.step_s)), time.process_time()
    run(peaks_c)
    return seconds / (time.process_time() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chips", nargs="*", default=["4x2", "4x4", "8x8", "16x16"])
    parser.add_argument("-s", "--scheduler", action="append")
    arguments = parser.parse_args()
    scenarios = [Scenario(chip=chip) for chip in arguments.chips]
    chips = [(Chip(scenario), scenario) for scenario in scenarios]
    print(f"{'':14}", *(f"{chip:>8}" for chip in arguments.chips))
    for typed in arguments.scheduler or CATALOGUE:
        print(f"{typed:14}", *(f"{rate(*each, typed):8,.0f}" for each in chips), flush=True)


if __name__ == "__main__":
    main()
