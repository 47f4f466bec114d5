"""Runs of schedulers, simulated or live, as a table or JSON and as a page."""

from pathlib import Path
from typing import Any

from corewise.cli.output import print_json, save_text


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
