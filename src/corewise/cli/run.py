from typing import Annotated

import typer

from corewise.cli.options import AsJson, Instructions, MachineName, Seed, TraceFile, Warmup
from corewise.cli.output import print_json, progress_bar

Prefetcher = Annotated[
    str | None, typer.Option(metavar="P", help="NAME, NAME:KEY=VALUE,... or FILE.py:CLASS.")
]


def run(
    trace: TraceFile,
    l1d: Prefetcher = None,
    l2: Prefetcher = None,
    llc: Prefetcher = None,
    machine: MachineName = "champsim",
    warmup: Warmup = None,
    instructions: Instructions = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Simulate one trace, with a prefetcher at any of the data caches."""
    from corewise.machine.config import LEVELS
    from corewise.machine.loading import load_machine
    from corewise.studies.choices import NO_PREFETCHER, parse_choices
    from corewise.studies.runner import Plan, run_plan

    loaded = load_machine(machine)
    typed = loaded.prefetchers | {
        level: text for level, text in zip(LEVELS, (l1d, l2, llc), strict=True) if text
    }
    choices = [choice for level in LEVELS if level in typed for choice in parse_choices(typed[level], level)]
    name = "+".join(f"{choice.name}@{choice.placement.level}" for choice in choices) or NO_PREFETCHER
    with progress_bar() as progress:
        (result,) = run_plan(Plan([trace], {name: choices}, loaded, [seed], warmup, instructions), progress)
    if as_json:
        print_json(result)
    else:
        from corewise.report.terminal import print_run

        print_run(result)
