"""The report on schedulers: one HTML page that needs no other file."""

from corewise.report import thermal_figures
from corewise.report.figures import svg
from corewise.report.page import rendered
from corewise.report.thermal_summary import ThermalSummary

MOST_ILLUSTRATED = 8


def thermal_html(summary: ThermalSummary) -> str:
    svgs: dict[str, str] = {}
    for number, table in enumerate(summary.tables[:MOST_ILLUSTRATED], 1):
        drawings = [thermal_figures.trade_off, thermal_figures.timelines, thermal_figures.heat_maps]
        drawings += [thermal_figures.learning_curves] * bool(thermal_figures.learners_of(table))
        svgs |= {f"{draw.__name__}_{number}": svg(draw, table) for draw in drawings}
    return rendered("thermal_page.html", svgs, summary=summary)
