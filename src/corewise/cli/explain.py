from typing import Annotated

import typer

from corewise.cli.options import AsJson, Instructions, MachineName, Seed, TraceFile, Warmup
from corewise.cli.output import note, print_json, progress_bar
from corewise.errors import InputError
lazy from corewise.machine.loading import load_machine
lazy from corewise.report.prefetching.explanation import print_explanation
lazy from corewise.studies.policies.prefetchers import NO_PREFETCHER
lazy from corewise.studies.prefetching import explanation


def explain(
    trace: TraceFile,
    prefetchers: Annotated[
        list[str] | None,
        typer.Option("-p", "--prefetcher", metavar="P", help="As for compare, but only one. [default: none]"),
    ] = None,
    machine: MachineName = "champsim",
    warmup: Warmup = None,
    instructions: Instructions = None,
    seed: Seed = 0,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many loads to list.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Show the loads that stall a run most, and what a prefetcher did for them."""
    prefetcher, *others = prefetchers or [NO_PREFETCHER]
    if others:
        raise InputError("explain takes one -p; to run two prefetchers together, join them as A+B")
    loaded = load_machine(machine)
    if loaded.prefetchers:
        note(f"{machine}: its own prefetchers are left out; only the one given with -p is explained")
    with progress_bar() as progress:
        result = explanation.explain(trace, prefetcher, loaded, seed, warmup, instructions, top, progress)
    if as_json:
        print_json(result)
    else:
        print_explanation(result)
