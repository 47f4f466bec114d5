"""The report: one HTML page that needs no other file."""

import json
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from corewise.report import figures
from corewise.report.summary import SPEEDUP, Summary, fates_of, mpki


def report_html(summary: Summary) -> str:
    drawings: dict[str, tuple[Any, ...]] = {
        f"{level}_mpki": (figures.bars, mpki(level)) for level in summary.levels
    }
    if summary.prefetchers:
        drawings |= {"speedups": (figures.bars, SPEEDUP)}
        drawings |= {draw.__name__: (draw,) for draw in (figures.outcomes, figures.fates, figures.distances)}
        drawings |= {f"{metric}_curves": (figures.curves, metric) for metric in ("speed-up", "coverage")}
    return rendered(
        "page.html",
        {name: figures.svg(draw, summary, *more) for name, (draw, *more) in drawings.items()},
        summary=summary,
        first=summary.runs[0],
        seeds=sorted({run["seed"] for run in summary.runs}),
        most_curves=figures.MOST_CURVES,
        fates_of=fates_of,
    )


def rendered(template: str, svgs: dict[str, str], **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    # Matplotlib has escaped the text in its own output.
    marked = {name: Markup(svg) for name, svg in svgs.items()}
    return environment.get_template(template).render(figures=marked, as_json=json.dumps, **values)
