"""What the functions return: the commands' JSON, which also shows itself and turns into a DataFrame."""

import contextlib
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from corewise.api.arguments import File, path_of
from corewise.errors import InputError
from corewise.files import make_folder
from corewise.report import spreadsheet, terminal
from corewise.report.explanation import print_explanation
from corewise.report.mix import print_mix
from corewise.report.summary import Summary
from corewise.report.thermal_summary import ThermalSummary
from corewise.settings import unknown
from corewise.studies.grids import flattened

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Run(dict[str, Any]):
    """What `run --json` prints."""

    def to_frame(self) -> "DataFrame":
        """One row, as in a study's results.csv."""
        return Results([self]).to_frame()

    def __repr__(self) -> str:
        return _printed(print_mix if "cores" in self else terminal.print_run, self)


class Explanation(dict[str, Any]):
    """What `explain --json` prints."""

    def to_frame(self) -> "DataFrame":
        """A row for each of the costliest loads."""
        return _frame([flattened(load) for load in self["loads"]])

    def __repr__(self) -> str:
        return _printed(print_explanation, self)


class Results(list[dict[str, Any]]):
    """Runs of prefetchers or of schedulers. Each is what `--json` prints."""

    def to_frame(self) -> "DataFrame":
        """A row for each run, as in a study's results.csv."""
        return _frame((spreadsheet.thermal_rows if self._of_schedulers else spreadsheet.results_rows)(self))

    def means(self) -> "DataFrame":
        """The means over seeds with their 95% margins, as in a study's summary.csv."""
        if self._of_schedulers:
            return _frame(spreadsheet.thermal_summary_rows(ThermalSummary(self)))
        return _frame(spreadsheet.summary_rows(Summary(self)))

    @property
    def figure_names(self) -> list[str]:
        return list(self._drawings())

    def figure(self, name: str) -> "Figure":
        """One of the report's figures, to show, change or save."""
        import matplotlib as mpl

        from corewise.report import figures

        if name not in (drawings := self._drawings()):
            raise InputError(unknown("figure", name, drawings))
        with mpl.rc_context(figures.STYLE):
            figure = drawings[name]()
        vars(figure)["savefig"] = mpl.rc_context(figures.STYLE)(figure.savefig)
        # IPython shows a bare figure only once pyplot has been used.
        vars(figure)["_repr_svg_"] = lambda: figures.drawn_as(lambda: figure, "svg")[0].decode()
        return figure

    def save(self, folder: File) -> None:
        """Write what a study does: the spreadsheets, the page, and each figure as SVG and PDF."""
        from corewise.report.folder import save_study

        make_folder(path_of(folder))
        save_study(path_of(folder), self)

    def __repr__(self) -> str:
        if self._of_schedulers:
            return _printed(terminal.print_thermal, ThermalSummary(self))
        return _printed(terminal.print_comparison, Summary(self)) if self else "no runs"

    def _repr_html_(self) -> str | None:
        if not self:
            return None
        return _scheduler_tables(ThermalSummary(self)) if self._of_schedulers else _tables(Summary(self))

    @property
    def _of_schedulers(self) -> bool:
        return bool(self) and "scheduler" in self[0]

    def _drawings(self) -> Mapping[str, Callable[[], "Figure"]]:
        from corewise.report.page import drawings_of
        from corewise.report.thermal_page import thermal_drawings

        return thermal_drawings(ThermalSummary(self)) if self._of_schedulers else drawings_of(Summary(self))


def _frame(rows: list[dict[str, Any]]) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(rows)


def _printed(show: Callable[[Any], None], what: object) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as text:
        show(what)
    return text.getvalue().rstrip()


def _tables(summary: Summary) -> str:
    heading, *means = summary.overall()
    rows = [
        [trace, name, *(column.text(summary.cells[trace, name]) for column in summary.columns)]
        for trace in summary.traces
        for name in summary.everyone
    ]
    every = _table("", ["trace", "prefetcher", *(column.title for column in summary.columns)], rows)
    return (
        f"{_table('Geometric means', heading, means)}<details><summary>Each trace</summary>{every}</details>"
    )


def _scheduler_tables(summary: ThermalSummary) -> str:
    tables = [
        _table(
            table.title,
            ["scheduler", *(column.heading for column in table.columns)],
            [[name, *(column.text(table, name) for column in table.columns)] for name in table.schedulers],
        )
        for table in summary.tables
    ]
    return "".join([*tables, *(f"<p>{escape(note)}</p>" for note in summary.notes)])


def _table(caption: str, heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(line("td", row) for row in rows)
    # The classes keep a notebook from reading dollar signs in names as mathematics.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(caption)}</caption>'
        f"<thead>{line('th', heading)}</thead><tbody>{body}</tbody></table>"
    )
