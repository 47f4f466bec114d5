"""The report on schedulers: one HTML page that needs no other file."""

from collections.abc import Mapping, Sequence
from functools import partial

from corewise.report import figures, thermal_figures
from corewise.report.page import rendered
from corewise.report.thermal_summary import ThermalSummary

MOST_ILLUSTRATED, MOST_DRAWN = 8, 16


def thermal_drawings(summary: ThermalSummary) -> dict[str, figures.Drawing]:
    drawings: dict[str, figures.Drawing] = {}
    for number, whole in enumerate(summary.tables[:MOST_ILLUSTRATED], 1):
        table = whole.coolest(MOST_DRAWN)
        kinds = [thermal_figures.trade_off, thermal_figures.timelines, thermal_figures.heat_maps]
        kinds += [thermal_figures.learning_curves] * bool(thermal_figures.learners_of(table))
        drawings |= {f"{draw.__name__}_{number}": partial(draw, table) for draw in kinds}
    return drawings


def thermal_html(
    summary: ThermalSummary, svgs: Mapping[str, str] | None = None, failures: Sequence[str] = ()
) -> str:
    """`svgs` are the figures, if they are drawn already."""
    svgs = figures.svgs(thermal_drawings(summary)) if svgs is None else svgs
    return rendered("thermal_page.html", svgs, failures, summary=summary, most_drawn=MOST_DRAWN)
