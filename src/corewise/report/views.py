"""Every way to show a list of runs, whether they are of prefetchers or of schedulers.

Matplotlib is slow to import, so the figures and the page import it when they are asked for.
"""

from collections.abc import Mapping, Sequence

from corewise.report.prefetching import mix, notebook, rows, terminal
from corewise.report.prefetching.summary import Summary
from corewise.report.spreadsheet import Row
from corewise.report.thermal import tables
from corewise.report.thermal.summary import ThermalSummary
from corewise.studies.running.job import Result
lazy from corewise.report.canvas import Drawing, svgs
lazy from corewise.report.prefetching import page as prefetching_page
lazy from corewise.report.thermal import page as thermal_page


def views_of(runs: list[Result]) -> PrefetcherViews | SchedulerViews:
    return SchedulerViews(runs) if runs and "scheduler" in runs[0] else PrefetcherViews(runs)


def print_run(run: Result) -> None:
    (mix.print_mix if "cores" in run else terminal.print_trace)(run)


def report_of(runs: list[Result]) -> str:
    """The page, with its figures drawn."""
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

    def drawings(self) -> Mapping[str, Drawing]:
        return prefetching_page.drawings_of(self._summary)

    def page(self, svgs: Mapping[str, str], failures: Sequence[str]) -> str:
        return prefetching_page.page_of(self._summary, svgs, failures)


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

    def drawings(self) -> Mapping[str, Drawing]:
        return thermal_page.drawings_of(self._summary)

    def page(self, svgs: Mapping[str, str], failures: Sequence[str]) -> str:
        return thermal_page.page_of(self._summary, svgs, failures)
