from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from corewise.cli.options import Folder, Instructions, Warmup, Workers
from corewise.cli.output import note, progress_bar
lazy from corewise.report.folder import saved
lazy from corewise.report.views import views_of
lazy from corewise.studies.running.runner import FailedRunsError
lazy from corewise.studies.study import default_folder, run_study

SOME_RUNS_FAILED = 1


def study(
    name: Annotated[
        str, typer.Argument(metavar="FILE.toml|NAME", help="A study file, or one that list names.")
    ],
    traces: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[TRACE]...", help="To run instead of the study's own.", show_default=False),
    ] = None,
    folder: Folder = None,
    workers: Workers = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
    ] = None,
    warmup: Warmup = None,
    instructions: Instructions = None,
) -> None:
    """Run a study, or what is left of it, and write its results and report to a folder."""
    folder, failures = folder or default_folder(name), []
    try:
        with progress_bar() as progress:
            run = partial(
                run_study, name, folder, traces or (), warmup, instructions, progress, workers, cluster
            )
            runs = saved(run, folder, progress)
    except FailedRunsError as error:
        runs, failures = error.runs, error.failures
    if runs:
        views_of(runs).print()
        note(f"See {folder / 'report.html'}, and beside it results.csv, summary.csv and figures/")
    if failures:
        note(f"{len(failures):,} failed: see {folder / 'failures.txt'}. The same command tries them again.")
        raise typer.Exit(SOME_RUNS_FAILED)
