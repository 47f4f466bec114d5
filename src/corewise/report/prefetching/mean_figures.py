"""Figures of speed-ups over many traces, which stay small however large the study is."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from corewise.report.canvas import COLOURS, add_legend, new_figure, shortened
from corewise.report.prefetching.figures import colour_of
from corewise.report.prefetching.summary import SPEEDUP, Summary
from corewise.report.prefetching.sweeps import Setup

MOST_LINES, MOST_PANELS, MOST_TICKS = 8, 3, 6
COLUMN_INCHES = 3.4  # Of a two-column paper.
MARKERS = "os^Dv<>p"


def sweep(summary: Summary, setting: str, lines: dict[str, dict[float, Setup]]) -> Figure:
    """Mean speed-up against one setting, with a panel for each group of traces."""

    def peak(label: str) -> float:
        return max(SPEEDUP.value(summary.on_machine(*each, groups[0])) or 0 for each in lines[label].values())

    groups = summary.group_names[:MOST_PANELS]
    best = sorted(lines, key=peak, reverse=True)[:MOST_LINES]
    labels = [label for label in lines if label in best]
    values = sorted({value for label in labels for value in lines[label]})
    figure = new_figure(2.3, COLUMN_INCHES * len(groups))
    drawn: list[Any] = []
    for axes, group in zip(figure.subplots(1, len(groups), squeeze=False)[0], groups, strict=True):
        drawn = []
        for label, colour, marker in zip(labels, COLOURS, MARKERS, strict=False):
            cells = [summary.on_machine(*setup, group) for setup in lines[label].values()]
            means, margins = (
                [SPEEDUP.value(cell) or np.nan for cell in cells],
                list(map(SPEEDUP.margin, cells)),
            )
            line = axes.errorbar(
                list(lines[label]), means, margins, color=colour, marker=marker, ms=4, lw=1.2
            )
            drawn.append(line.lines[0])
        if _is_geometric(values):
            axes.set_xscale("log")
        if _is_geometric(values) or len(values) <= MOST_TICKS:
            ticks = values[:: -(-len(values) // MOST_TICKS)]
            axes.set_xticks(ticks, [f"{value:g}" for value in ticks])
            axes.minorticks_off()
        axes.set(xlabel=setting.partition(".")[2], ylabel="speed-up", title=shortened(group))
        axes.grid(axis="y")
    add_legend(figure, drawn, labels)
    return figure


def _is_geometric(values: list[float]) -> bool:
    """Whether they are spread more evenly on a logarithmic axis, as 1, 2, 4 and 8 are."""

    def unevenness(places: Any) -> float:
        return float(np.diff(places).max() / np.ptp(places))

    return values[0] > 0 and unevenness(np.log(values)) < unevenness(values)


def sorted_speedups(summary: Summary) -> Figure:
    figure = new_figure(3.2)
    axes, drawn = figure.subplots(), []
    for name in summary.prefetchers:
        speedups = sorted(
            filter(None, (SPEEDUP.value(summary.cells[trace, name]) for trace in summary.traces))
        )
        drawn += axes.plot(range(1, len(speedups) + 1), speedups, color=colour_of(summary, name), lw=1.2)
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set(xlabel="traces, sorted for each prefetcher", ylabel="speed-up")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(axis="y")
    add_legend(figure, drawn, summary.prefetchers)
    return figure
