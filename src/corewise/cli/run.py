from pathlib import Path
from typing import Annotated

import typer

from corewise.cli.options import AsJson, Instructions, MachineName, Seed, Warmup
from corewise.cli.output import print_json, progress_bar
lazy from corewise.machine.config import LEVELS
lazy from corewise.machine.loading import load_machine
lazy from corewise.report.views import print_run
lazy from corewise.studies.policies.prefetchers import NO_PREFETCHER, own_choices, parse_choices
lazy from corewise.studies.prefetching.runner import Plan, run_together

Prefetcher = Annotated[
    str | None, typer.Option(metavar="P", help="NAME, NAME:KEY=VALUE,... or FILE.py:CLASS.")
]


def run(
    traces: Annotated[
        list[Path],
        typer.Argument(metavar="TRACE...", help="ChampSim or .cwt traces: one a core, up to eight."),
    ],
    l1d: Prefetcher = None,
    l2: Prefetcher = None,
    llc: Prefetcher = None,
    machine: MachineName = "champsim",
    warmup: Warmup = None,
    instructions: Instructions = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Simulate one trace or a multi-core mix, with a prefetcher at any of the data caches."""
    loaded = load_machine(machine)
    choices = [
        choice
        for level, typed in zip(LEVELS, (l1d, l2, llc), strict=True)
        for choice in (parse_choices(typed, level) if typed else own_choices(loaded, level))
    ]
    name = "+".join(f"{choice.name}@{choice.placement.level}" for choice in choices) or NO_PREFETCHER
    with progress_bar() as progress:
        result = run_together(Plan(traces, {name: choices}, loaded, [seed], warmup, instructions), progress)
    if as_json:
        print_json(result)
    else:
        print_run(result)
