import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from corewise.cli.options import Folder, Instructions, Warmup, Workers
from corewise.cli.output import note, progress_bar, save_text
from corewise.cli.thermal.results import show
from corewise.errors import InputError
from corewise.files import make_folder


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
    warmup: Warmup = None,
    instructions: Instructions = None,
) -> None:
    """Run a study, and write its results and report to a folder."""
    from corewise.studies.thermal_study_file import is_thermal_study

    folder = folder or Path(f"corewise-{Path(name).stem}")
    window = {
        key: count
        for key, count in {"warmup": warmup, "instructions": instructions}.items()
        if count is not None
    }
    if not is_thermal_study(name):
        _study_prefetchers(name, traces or [], window, folder, workers)
    elif traces or window:
        raise InputError(f"{name}: a study of schedulers takes no traces, --warmup or --instructions")
    else:
        _study_schedulers(name, folder, workers)


def _study_prefetchers(
    name: str, traces: list[Path], window: dict[str, Any], folder: Path, workers: int | None
) -> None:
    from corewise.report.page import report_html
    from corewise.report.spreadsheet import results_csv
    from corewise.report.summary import Summary
    from corewise.report.terminal import print_comparison
    from corewise.studies.runner import run_plan
    from corewise.studies.study_file import load_study

    plan = replace(load_study(name, traces, note), journal=folder / "runs", **window)
    make_folder(folder)
    with progress_bar() as progress:
        summary = Summary(run_plan(plan, progress, workers))
    try:
        print_comparison(summary)
    finally:  # A closed pipe must not cost the results.
        _save(folder, summary.runs, results_csv(summary.runs))
        save_text(folder / "report.html", report_html(summary))


def _study_schedulers(name: str, folder: Path, workers: int | None) -> None:
    from corewise.report.spreadsheet import thermal_csv
    from corewise.studies.thermal_runner import run_thermal_plan
    from corewise.studies.thermal_study_file import load_thermal_study

    plan = load_thermal_study(name)
    make_folder(folder)
    with progress_bar() as progress:
        runs = run_thermal_plan(plan, progress, workers)
    _save(folder, runs, thermal_csv(runs))
    show(runs, folder / "report.html")


def _save(folder: Path, runs: object, spreadsheet: str) -> None:
    save_text(folder / "results.json", json.dumps({"runs": runs}))
    save_text(folder / "results.csv", spreadsheet)
