from pathlib import Path
from typing import Annotated

import typer

from corewise.cli.options import AsJson, Instructions, MachineName, Seed, Warmup
from corewise.cli.output import print_json, progress_bar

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
    from corewise.machine.config import LEVELS
    from corewise.machine.loading import load_machine
    from corewise.studies.policies.prefetchers import NO_PREFETCHER, parse_choices
    from corewise.studies.prefetching.runner import Plan, run_plan

    loaded = load_machine(machine)
    typed = loaded.prefetchers | {
        level: text for level, text in zip(LEVELS, (l1d, l2, llc), strict=True) if text
    }
    choices = [choice for level in LEVELS if level in typed for choice in parse_choices(typed[level], level)]
    name = "+".join(f"{choice.name}@{choice.placement.level}" for choice in choices) or NO_PREFETCHER
    alone, mixes = (traces, {}) if len(traces) == 1 else ([], {" + ".join(map(str, traces)): traces})
    plan = Plan(alone, {name: choices}, loaded, [seed], warmup, instructions, mixes=mixes)
    with progress_bar() as progress:
        (result,) = run_plan(plan, progress)
    if as_json:
        print_json(result)
    elif len(traces) > 1:
        from corewise.report.mix import print_mix

        print_mix(result)
    else:
        from corewise.report.terminal import print_run

        print_run(result)
