import re
from typing import Annotated

import typer

from corewise.cli.options import AsJson, Page, Workers
from corewise.cli.output import check_page, progress_bar, show
from corewise.errors import InputError
lazy from corewise.settings import validated
lazy from corewise.studies.policies.settings import key_values
lazy from corewise.studies.scheduling.cases import Case
lazy from corewise.studies.scheduling.runner import ThermalPlan, run_thermal_plan

MOST_SEEDS = 1000


def compare(
    schedulers: Annotated[
        list[str] | None,
        typer.Option(
            "-s",
            "--scheduler",
            metavar="S",
            help="NAME, NAME:KEY=VALUE,... or FILE.py:CLASS. [default: releta and predictive]",
        ),
    ] = None,
    chip: Annotated[
        str | None,
        typer.Option(metavar="4x2|FLP", help="Cores across and up, or a floorplan. [default: 4x2]"),
    ] = None,
    load: Annotated[
        float | None, typer.Option(metavar="X", help="The share of the cores kept busy. [default: 0.6]")
    ] = None,
    tasks: Annotated[
        str | None, typer.Option(metavar="FILE.csv", help="Your own tasks: arrival_s, work_s, watts.")
    ] = None,
    traces: Annotated[
        list[str] | None, typer.Option("--trace", metavar="TRACE", help="Take tasks' power from traces.")
    ] = None,
    prefetcher: Annotated[
        str | None, typer.Option("-p", "--prefetcher", metavar="P", help="Simulate the traces with this.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE,...", help="Change the scenario; see list."),
    ] = None,
    seeds: Annotated[str, typer.Option("--seed", metavar="S|FIRST-LAST", help="A seed, or a range.")] = "0-9",
    report: Page = None,
    workers: Workers = None,
    as_json: AsJson = False,
) -> None:
    """Compare schedulers with linux and linux-capped on a simulated chip."""
    check_page(report)
    given = key_values(",".join(changes or []), "--set")
    options = {"chip": chip, "load": load, "tasks": tasks, "traces": traces, "prefetcher": prefetcher}
    for key, value in options.items():
        if value is not None and given.setdefault(key, value) is not value:
            raise InputError(f"--set: {key!r} is given twice")
    plan = ThermalPlan([validated(Case, given, "")], schedulers or ["releta", "predictive"], _seeds(seeds))
    with progress_bar() as progress:
        runs = run_thermal_plan(plan, progress, workers)
    show(runs, report, as_json)


def _seeds(typed: str) -> range:
    found = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", typed.strip())
    seeds = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
    if not 1 <= len(seeds) <= MOST_SEEDS:
        raise InputError(f"--seed {typed}: expected a seed, or a range of at most {MOST_SEEDS:,} such as 0-9")
    return seeds
