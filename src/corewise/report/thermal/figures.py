"""The figures of a comparison of schedulers."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from corewise.report.canvas import COLOURS, WIDTH_INCHES, add_legend, new_figure, shortened
from corewise.report.thermal.heat_map import draw_heat_map
from corewise.report.thermal.summary import Table
from corewise.thermal.floorplan import Block, Floorplan
from corewise.thermal.metrics import Result

BASELINE_COLOUR = "#6b7178"
PANELS_PER_ROW = 4
# Past this ratio of response times, a linear axis would hide all but the slowest.
LOGARITHMIC_RATIO = 1.5


def trade_off(table: Table) -> Figure:
    figure = new_figure(3.8)
    panels = figure.subplots(1, 2)
    for axes, (key, title) in zip(panels, [("mean_peak_c", "mean"), ("max_peak_c", "maximum")], strict=True):
        drawn, ratios = [], []
        for name in table.schedulers:
            slower, warmer = (table.estimate(name, each, change=True) for each in ("mean_response_s", key))
            x, x_margin, y, y_margin = (*slower, *warmer) if slower and warmer else (math.nan,) * 4
            ratios.append(1 + x / 100)
            drawn.append(
                axes.errorbar(ratios[-1], y, y_margin, x_margin / 100, "o", color=_colour(table, name), lw=1)
            )
        if np.nanmax(ratios) > LOGARITHMIC_RATIO:
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(
                LogLocator(subs=(1, 1.5, 2, 3, 5) if np.nanmax(ratios) < 10 else (1, 3))
            )
            axes.xaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:g}"))
            axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set(
            xlabel=f"response time over that of {shortened(table.baseline)}",
            ylabel=f"{title} peak, change in K",
        )
        axes.grid()
    add_legend(figure, [bars.lines[0] for bars in drawn], table.schedulers)
    return figure


def timelines(table: Table) -> Figure:
    examples = table.examples()
    shown = [name for name in examples if name != table.baseline] or [table.baseline]
    figure, panels = _panels(len(shown), 2, 1.6, sharey=True, sharex=True)
    for axes, name in zip(panels, shown, strict=False):
        for each, alpha in (table.baseline, 0.45), (name, 1):
            timeline = examples[each]["timeline"]
            axes.plot(
                timeline["seconds"], timeline["peak_c"], color=_colour(table, each), lw=0.9, alpha=alpha
            )
        axes.set(title=_with_response(name, examples[name], ": "))
        axes.margins(x=0)
        axes.grid(axis="y")
    figure.supxlabel("seconds", fontsize=9)
    figure.supylabel("hottest core, °C", fontsize=9)
    return figure


def heat_maps(table: Table) -> Figure:
    examples = table.examples()
    floorplan = _floorplan(examples[table.baseline])
    celsius = np.array([run["cores_c"] for run in examples.values()])
    width_inches = WIDTH_INCHES / (PANELS_PER_ROW + 1)
    height_inches = width_inches * min(floorplan.y.extent_m / floorplan.x.extent_m, 1)
    figure, panels = _panels(len(examples), PANELS_PER_ROW, height_inches + 0.45)
    for axes, (name, run), cores_c in zip(panels, examples.items(), celsius, strict=False):
        colours = draw_heat_map(axes, floorplan, cores_c, celsius.min(), celsius.max(), inches=width_inches)
        axes.set_title(_with_response(name, run, "\n"))
        axes.set(xticks=[], yticks=[], facecolor="#e8eaed")
        axes.spines[:].set_visible(False)
    figure.colorbar(colours, ax=panels, label="°C", aspect=30)
    return figure


def learning_curves(table: Table) -> Figure:
    figure = new_figure(3.2)
    axes, drawn, learners = figure.subplots(), [], learners_of(table)
    baseline_c = _curves(table, table.baseline, "mean_peak_c")
    for name in learners:
        change_k = _curves(table, name, "mean_peak_c") - baseline_c
        tasks = _curves(table, name, "tasks").mean(axis=0)
        drawn += axes.plot(tasks, change_k.mean(axis=0), color=_colour(table, name), lw=1.3)
    axes.axhline(0, color=BASELINE_COLOUR, lw=0.8)
    axes.set(xlabel="tasks seen", ylabel="mean peak, change in K", xlim=(0, None))
    axes.grid(axis="y")
    responses_s = [np.mean([run["mean_response_s"] for run in table.runs[name]]) for name in learners]
    add_legend(
        figure,
        drawn,
        [f"{name}, {seconds:.3f} s" for name, seconds in zip(learners, responses_s, strict=True)],
    )
    return figure


def learners_of(table: Table) -> list[str]:
    trained = [name for name, run in table.examples().items() if run.get("learning_curve")]
    return [name for name in trained if name != table.baseline] if table.baseline in trained else []


def _curves(table: Table, name: str, key: str) -> Any:
    return np.array([run["learning_curve"][key] for run in table.runs[name]])


def _panels(count: int, columns: int, height_inches: float, **shared: Any) -> tuple[Figure, list[Any]]:
    rows = -(-count // columns)
    figure = new_figure(0.4 + height_inches * rows)
    panels = list(figure.subplots(rows, min(columns, count), squeeze=False, **shared).flat)
    for unused in panels[count:]:
        unused.set_axis_off()
    return figure, panels


def _floorplan(run: Result) -> Floorplan:
    """A live machine has none, so its CPUs are laid out in a grid."""
    if "floorplan" in run:
        return Floorplan(Block(*core) for core in run["floorplan"])
    columns = math.ceil(math.sqrt(len(run["cores_c"])))
    return Floorplan(Floorplan.mesh(columns, columns).blocks[: len(run["cores_c"])])


def _with_response(name: str, run: Result, separator: str) -> str:
    bound = ">" if run.get("unfinished") else ""
    return f"{shortened(name)}{separator}response {bound}{run['mean_response_s']:.3f} s"


def _colour(table: Table, name: str) -> str:
    others = [each for each in table.schedulers if each != table.baseline]
    return COLOURS[others.index(name) % len(COLOURS)] if name in others else BASELINE_COLOUR
