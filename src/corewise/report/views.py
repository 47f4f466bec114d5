"""Every way to show a list of runs, whether they are of prefetchers or of schedulers.

Matplotlib is slow to import, so the figures and the page import it when they are asked for.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from corewise.report.prefetching import mix, notebook, rows, terminal
from corewise.report.prefetching.summary import Summary
from corewise.report.spreadsheet import Row
from corewise.report.thermal import tables
from corewise.report.thermal.summary import ThermalSummary
from corewise.studies.running.job import Result

if TYPE_CHECKING:
    from corewise.report.canvas import Drawing


def views_of(runs: list[Result]) -> "PrefetcherViews | SchedulerViews":
    return SchedulerViews(runs) if runs and "scheduler" in runs[0] else PrefetcherViews(runs)


def print_run(run: Result) -> None:
    (mix.print_mix if "cores" in run else terminal.print_trace)(run)


def report_of(runs: list[Result]) -> str:
    """The page, with its figures drawn."""
    from corewise.report.canvas import svgs

    views = views_of(runs)
    return views.page(svgs(views.drawings()), ())


class PrefetcherViews:
    def __init__(self, runs: list[Result]) -> None:
        self._runs, self._summary = runs, Summary(runs)

    def rows(self) -> list[Row]:
        return rows.results_rows(self._runs)

    def means(self) -> list[Row]:
        return rows.summary_rows(self._summary)

    def print(self) -> None:
        terminal.print_comparison(self._summary)

    def tables(self) -> str:
        return notebook.notebook_tables(self._summary)

    def drawings(self) -> Mapping[str, "Drawing"]:
        from corewise.report.prefetching.page import drawings_of

        return drawings_of(self._summary)

    def page(self, svgs: Mapping[str, str], failures: Sequence[str]) -> str:
        from corewise.report.prefetching.page import page_of

        return page_of(self._summary, svgs, failures)


class SchedulerViews:
    def __init__(self, runs: list[Result]) -> None:
        self._runs, self._summary = runs, ThermalSummary(runs)

    def rows(self) -> list[Row]:
        return tables.results_rows(self._runs)

    def means(self) -> list[Row]:
        return tables.summary_rows(self._summary)

    def print(self) -> None:
        tables.print_comparison(self._summary)

    def tables(self) -> str:
        return tables.notebook_tables(self._summary)

    def drawings(self) -> Mapping[str, "Drawing"]:
        from corewise.report.thermal.page import drawings_of

        return drawings_of(self._summary)

    def page(self, svgs: Mapping[str, str], failures: Sequence[str]) -> str:
        from corewise.report.thermal.page import page_of

        return page_of(self._summary, svgs, failures)
