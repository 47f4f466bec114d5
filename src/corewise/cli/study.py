import json
from pathlib import Path
from typing import Annotated

import typer

from corewise.cli.options import Folder, Workers
from corewise.cli.output import progress_bar, save_text
from corewise.cli.thermal.results import show
from corewise.files import make_folder


def study(
    name: Annotated[
        str, typer.Argument(metavar="FILE.toml|NAME", help="A study file, or one that list names.")
    ],
    folder: Folder = None,
    workers: Workers = None,
) -> None:
    """Run a study, and write its results and report to a folder."""
    from corewise.studies.thermal_study_file import is_thermal_study

    run = _study_schedulers if is_thermal_study(name) else _study_prefetchers
    run(name, folder or Path(f"corewise-{Path(name).stem}"), workers)


def _study_prefetchers(name: str, folder: Path, workers: int | None) -> None:
    from corewise.report.page import report_html
    from corewise.report.spreadsheet import results_csv
    from corewise.report.summary import Summary
    from corewise.report.terminal import print_comparison
    from corewise.studies.runner import run_plan
    from corewise.studies.study_file import load_study

    plan = load_study(name)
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
