"""The report on schedulers: one HTML page that needs no other file."""

from collections.abc import Mapping, Sequence
from functools import partial

from corewise.report.canvas import Drawing
from corewise.report.markup import rendered
from corewise.report.thermal import figures
from corewise.report.thermal.summary import ThermalSummary

MOST_ILLUSTRATED, MOST_DRAWN = 8, 16


def drawings_of(summary: ThermalSummary) -> dict[str, Drawing]:
    drawings: dict[str, Drawing] = {}
    for number, whole in enumerate(summary.tables[:MOST_ILLUSTRATED], 1):
        table = whole.coolest(MOST_DRAWN)
        kinds = [figures.trade_off, figures.timelines, figures.heat_maps]
        kinds += [figures.learning_curves] * bool(figures.learners_of(table))
        drawings |= {f"{draw.__name__}_{number}": partial(draw, table) for draw in kinds}
    return drawings


def page_of(summary: ThermalSummary, svgs: Mapping[str, str], failures: Sequence[str]) -> str:
    return rendered("thermal/page.html", svgs, failures, summary=summary, most_drawn=MOST_DRAWN)
