"""Every way to show a list of runs, whether they are of prefetchers or of schedulers.

Matplotlib is slow to import, so the figures and the page import it when they are asked for.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from corewise.report import notebook, spreadsheet, terminal
from corewise.report.spreadsheet import Row
from corewise.report.summary import Summary
from corewise.report.thermal_summary import ThermalSummary
from corewise.studies.running.job import Result

if TYPE_CHECKING:
    from corewise.report.figures import Drawing


def views_of(runs: list[Result]) -> "PrefetcherViews | SchedulerViews":
    return SchedulerViews(runs) if runs and "scheduler" in runs[0] else PrefetcherViews(runs)


class PrefetcherViews:
    def __init__(self, runs: list[Result]) -> None:
        self._runs, self._summary = runs, Summary(runs)

    def rows(self) -> list[Row]:
        return spreadsheet.results_rows(self._runs)

    def means(self) -> list[Row]:
        return spreadsheet.summary_rows(self._summary)

    def print(self) -> None:
        terminal.print_comparison(self._summary)

    def tables(self) -> str:
        return notebook.prefetcher_tables(self._summary)

    def drawings(self) -> Mapping[str, "Drawing"]:
        from corewise.report.page import drawings_of

        return drawings_of(self._summary)

    def page(self, svgs: Mapping[str, str], failures: Sequence[str]) -> str:
        from corewise.report.page import report_html

        return report_html(self._summary, svgs, failures)


class SchedulerViews:
    def __init__(self, runs: list[Result]) -> None:
        self._runs, self._summary = runs, ThermalSummary(runs)

    def rows(self) -> list[Row]:
        return spreadsheet.thermal_rows(self._runs)

    def means(self) -> list[Row]:
        return spreadsheet.thermal_summary_rows(self._summary)

    def print(self) -> None:
        terminal.print_thermal(self._summary)

    def tables(self) -> str:
        return notebook.scheduler_tables(self._summary)

    def drawings(self) -> Mapping[str, "Drawing"]:
        from corewise.report.thermal_page import thermal_drawings

        return thermal_drawings(self._summary)

    def page(self, svgs: Mapping[str, str], failures: Sequence[str]) -> str:
        from corewise.report.thermal_page import thermal_html

        return thermal_html(self._summary, svgs, failures)
