import json
from pathlib import Path
from typing import Annotated

import typer

from corewise.cli.options import Folder, Workers
from corewise.cli.output import progress_bar, save_text
from corewise.errors import InputError


def study(
    name: Annotated[
        str, typer.Argument(metavar="FILE.toml|NAME", help="A study file, or one that list names.")
    ],
    folder: Folder = None,
    workers: Workers = None,
) -> None:
    """Run a study, and write its results and report to a folder."""
    from corewise.report.page import report_html
    from corewise.report.spreadsheet import results_csv
    from corewise.report.summary import Summary
    from corewise.report.terminal import print_comparison
    from corewise.studies.runner import run_plan
    from corewise.studies.study_file import load_study

    plan, folder = load_study(name), folder or Path(f"corewise-{Path(name).stem}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made a folder: {error.strerror}") from None
    with progress_bar() as progress:
        summary = Summary(run_plan(plan, progress, workers))
    try:
        print_comparison(summary)
    finally:  # A closed pipe must not cost the results.
        save_text(folder / "results.json", json.dumps({"runs": summary.runs}))
        save_text(folder / "results.csv", results_csv(summary.runs))
        save_text(folder / "report.html", report_html(summary))
