from pathlib import Path
from typing import Annotated

import typer

from corewise.cli.options import Force, Instructions, MachineName, Seed
from corewise.cli.output import note, progress_bar
from corewise.files import check_destination, check_replaceable
lazy from corewise.machine.loading import load_machine
lazy from corewise.settings import validated
lazy from corewise.studies.policies.prefetchers import parse_choice
lazy from corewise.studies.policies.schedulers import parse_scheduler
lazy from corewise.studies.policies.settings import key_values
lazy from corewise.studies.scheduling.cases import Case
lazy from corewise.studies.training import trained_prefetcher, trained_scheduler

app = typer.Typer(no_args_is_help=True, help="Train a learner, and save its state for load=FILE.")

Learner = Annotated[str, typer.Argument(metavar="POLICY", help="NAME, NAME:KEY=VALUE,... or FILE.py:CLASS.")]
Output = Annotated[Path, typer.Option("-o", "--output", metavar="OUT", help="The file for its state.")]


@app.command()
def prefetcher(
    typed: Learner,
    traces: Annotated[list[Path], typer.Argument(metavar="TRACE", help="It learns from each in turn.")],
    output: Output,
    machine: MachineName = "champsim",
    instructions: Instructions = None,
    seed: Seed = 0,
    force: Force = False,
) -> None:
    """Train a prefetcher on traces."""
    check_destination(output)
    check_replaceable(output, force, traces)
    loaded, choice = load_machine(machine), parse_choice(typed)
    with progress_bar() as progress:
        trained_prefetcher(choice, traces, loaded, instructions, seed, progress).save(output)
    note(f"Wrote {output}")


@app.command()
def scheduler(
    typed: Learner,
    output: Output,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE,...", help="The scenario, such as chip=4x4,load=0.8."),
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, metavar="S", help="For the chip, its tasks and the learner.")
    ] = 0,
    force: Force = False,
) -> None:
    """Train a scheduler on a simulated chip."""
    check_destination(output)
    check_replaceable(output, force)
    case = validated(Case, key_values(",".join(changes or []), "--set"), "--set")
    with progress_bar() as progress:
        trained_scheduler(parse_scheduler(typed), case, seed, progress).save(output)
    note(f"Wrote {output}")
