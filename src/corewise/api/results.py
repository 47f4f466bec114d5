"""What the functions return: the commands' JSON, which also shows itself and turns into a DataFrame."""

import contextlib
import io
from collections.abc import Callable
from typing import Any

lazy import matplotlib as mpl
lazy from matplotlib.figure import Figure
lazy from pandas import DataFrame

from corewise.api.arguments import File, path_of
from corewise.errors import InputError
from corewise.report.prefetching.explanation import print_explanation
from corewise.report.views import print_run, views_of
from corewise.settings import unknown
from corewise.studies.grids import flattened
lazy from corewise.report import canvas
lazy from corewise.report.folder import save_study


class Run(dict[str, Any]):
    """What `run --json` prints."""

    def to_frame(self) -> DataFrame:
        """One row, as in a study's results.csv."""
        return Results([self]).to_frame()

    def __repr__(self) -> str:
        return _printed(print_run, self)


class Explanation(dict[str, Any]):
    """What `explain --json` prints."""

    def to_frame(self) -> DataFrame:
        """A row for each of the costliest loads."""
        return DataFrame([flattened(load) for load in self["loads"]])

    def __repr__(self) -> str:
        return _printed(print_explanation, self)


class Results(list[dict[str, Any]]):
    """Runs of prefetchers or of schedulers. Each is what `--json` prints."""

    def to_frame(self) -> DataFrame:
        """A row for each run, as in a study's results.csv."""
        return DataFrame(views_of(self).rows())

    def means(self) -> DataFrame:
        """The means over seeds with their 95% margins, as in a study's summary.csv."""
        return DataFrame(views_of(self).means())

    @property
    def figure_names(self) -> list[str]:
        return list(views_of(self).drawings())

    def figure(self, name: str) -> Figure:
        """One of the report's figures, to show, change or save."""
        if name not in (drawings := views_of(self).drawings()):
            raise InputError(unknown("figure", name, drawings))
        with mpl.rc_context(canvas.STYLE):
            figure = drawings[name]()
        vars(figure)["savefig"] = mpl.rc_context(canvas.STYLE)(figure.savefig)
        # IPython shows a bare figure only once pyplot has been used.
        vars(figure)["_repr_svg_"] = lambda: canvas.drawn_as(lambda: figure, "svg")[0].decode()
        return figure

    def save(self, folder: File) -> None:
        """Write what a study does: the spreadsheets, the page, and each figure as SVG and PDF."""
        save_study(path_of(folder), self)

    def __repr__(self) -> str:
        return _printed(views_of(self).print) if self else "no runs"

    def _repr_html_(self) -> str | None:
        return views_of(self).tables() if self else None


def _printed(show: Callable[..., None], *what: object) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as text:
        show(*what)
    return text.getvalue().rstrip()
