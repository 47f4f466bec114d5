from pathlib import Path
from typing import Annotated

import typer

from corewise.cli.options import AsJson, Instructions, MachineName, Page, Seed, Warmup, Workers
from corewise.cli.output import check_page, note, progress_bar, show
lazy from corewise.machine.loading import load_machine
lazy from corewise.studies.policies.prefetchers import parse_choices
lazy from corewise.studies.prefetching.runner import Plan, run_plan


def compare(
    traces: Annotated[list[Path], typer.Argument(metavar="TRACE", help="ChampSim or .cwt traces.")],
    prefetchers: Annotated[
        list[str],
        typer.Option(
            "-p", "--prefetcher", metavar="P", help="As for run; NAME@l2 moves one, and A+B joins two."
        ),
    ],
    machine: MachineName = "champsim",
    warmup: Warmup = None,
    instructions: Instructions = None,
    seed: Seed = 0,
    report: Page = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Compare prefetchers with each other and with none."""
    check_page(report)
    choices, loaded = {typed: parse_choices(typed) for typed in prefetchers}, load_machine(machine)
    plan = Plan(traces, choices, loaded, [seed], warmup, instructions).with_baseline()
    if loaded.prefetchers:
        note(f"{machine}: its own prefetchers are left out; only those given with -p are compared")
    with progress_bar() as progress:
        runs = run_plan(plan, progress, workers)
    show(runs, report, as_json)
