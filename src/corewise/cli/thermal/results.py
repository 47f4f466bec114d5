"""Runs of schedulers, simulated or live, as a table or JSON and as a page."""

from pathlib import Path
from typing import Annotated, Any

import typer

from corewise.cli.output import print_json, save_text
from corewise.errors import InputError
from corewise.files import check_destination

Page = Annotated[Path | None, typer.Option("-o", "--output", metavar="REPORT.html", help="Write a page.")]


def check_page(page: Path | None) -> None:
    if page:
        if page.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{page}: the report's name must end in .html")
        check_destination(page)


def show(runs: list[dict[str, Any]], page: Path | None = None, as_json: bool = False) -> None:
    from corewise.report.terminal import print_thermal
    from corewise.report.thermal_summary import ThermalSummary

    summary = ThermalSummary(runs)
    try:
        if as_json:
            print_json({"runs": runs})
        else:
            print_thermal(summary)
    finally:  # A closed pipe must not cost the report.
        if page:
            from corewise.report.thermal_page import thermal_html

            save_text(page, thermal_html(summary))
