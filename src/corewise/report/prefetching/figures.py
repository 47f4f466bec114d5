"""The figures that show each trace."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from corewise.prefetchers.parts.bell import Bell
from corewise.report.canvas import BAR_INCHES, COLOURS, add_legend, new_figure, shortened
from corewise.report.prefetching.summary import (
    MEAN,
    OUTCOME_NAMES,
    SPEEDUP,
    Cell,
    Column,
    Summary,
    fates_of,
    outcomes_of,
)
from corewise.studies.policies.prefetchers import NO_PREFETCHER

MOST_CURVES, CURVES_PER_ROW = 30, 3
PAPER_BELL = 10, 30, 90
GREY = "#b4b8bd"
OUTCOME_COLOURS = dict(
    zip(OUTCOME_NAMES, ["#009e73", "#56b4e9", "#e69f00", "#d55e00", "#dfe2e6", "#6b4c9a"], strict=True)
)
FATE_COLOURS = {
    **{"timely": "#009e73", "late": "#56b4e9", "evicted_unused": "#6b4c9a"},
    **{"pending": "#cc79a7", "redundant": "#dfe2e6", "dropped": "#e69f00"},
}


def bars(summary: Summary, column: Column, each_trace: bool = True) -> Figure:
    """A group of bars for each trace. Speed-ups grow from 1, and end with their means."""
    is_speedup = column is SPEEDUP
    names, origin = (summary.prefetchers, 1) if is_speedup else (summary.everyone, 0)
    traces = summary.traces * each_trace
    means = list(summary.groups) if is_speedup and len(traces) != 1 else []
    groups = [*traces, *(("mean of " * each_trace + group) if group else MEAN for group in means)]
    figure = new_figure(0.7 + BAR_INCHES * len(groups) * (len(names) + 0.8))
    axes, drawn = figure.subplots(), []
    for position, name in enumerate(names):
        cells = [summary.cells[trace, name] for trace in traces]
        cells += [summary.whole(summary.groups[group], name) for group in means]
        places = np.arange(len(groups)) * (len(names) + 0.8) + position
        lengths = [(column.value(cell) or origin) - origin for cell in cells]
        margins = list(map(column.margin, cells)) if len(summary.seeds) > 1 else None
        colour = colour_of(summary, name)
        drawn.append(
            axes.barh(places, lengths, 0.9, origin, color=colour, xerr=margins, error_kw={"lw": 0.8})
        )
        axes.bar_label(drawn[-1], [column.text(cell) for cell in cells], padding=3, fontsize=8)
    centres = np.arange(len(groups)) * (len(names) + 0.8) + (len(names) - 1) / 2
    axes.set_yticks(centres, map(shortened, groups))
    axes.use_sticky_edges = not is_speedup
    axes.margins(x=0.07)
    if not is_speedup:
        axes.set_xlim(left=0)  # With few seeds, an interval can reach below what is possible.
    axes.axvline(origin, color="black", linewidth=0.8)
    axes.set(xlabel=column.title, ylim=(centres[-1] + len(names) / 2 + 0.4, -0.9))
    axes.grid(axis="x")
    add_legend(figure, drawn, names)
    return figure


def outcomes(summary: Summary) -> Figure:
    figure, (whole, zoomed) = _stack_figure(summary, summary.prefetchers, 2)
    without_hits = {key: colour for key, colour in OUTCOME_COLOURS.items() if key != "hit_older_demand"}
    drawn = _stack(whole, summary, outcomes_of, OUTCOME_COLOURS, "prefetch_never_hit")
    _stack(zoomed, summary, outcomes_of, without_hits, "prefetch_never_hit")
    whole.set_xlabel("share of all demand accesses")
    zoomed.set_xlabel("the same, without hits on older demands")
    add_legend(figure, drawn, list(OUTCOME_NAMES.values()), columns=6)
    return figure


def fates(summary: Summary) -> Figure:
    figure, (axes,) = _stack_figure(summary, summary.prefetchers, 1)
    drawn = _stack(axes, summary, fates_of, FATE_COLOURS)
    axes.set_xlabel("share of the prefetches requested")
    add_legend(figure, drawn, [fate.replace("_", " ") for fate in FATE_COLOURS], columns=6)
    return figure


def distances(summary: Summary) -> Figure:
    figure = new_figure(0.7 + 1.5 * len(summary.prefetchers))
    grid = figure.subplots(len(summary.prefetchers), 2, sharex=True, squeeze=False)
    legend: dict[str, Any] = {}
    for name, row in zip(summary.prefetchers, grid, strict=True):
        runs = summary.across_traces(name)
        settings = runs[0]["settings"]["prefetchers"][0]
        for axes, unit, trigger in zip(row, ("accesses", "events"), ("all", "misses"), strict=True):
            counts = np.array([run["distances"][unit] for run in runs])
            shares = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).mean(axis=0)
            shares /= shares.sum() or 1
            axes.stairs(shares[:-1], np.arange(len(shares)) - 0.5, fill=True, color=colour_of(summary, name))
            axes.set(
                title=f"{shortened(name)}: {shares[-1]:.0%} lie past the right edge", xlim=(-2, len(shares))
            )
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            bells = {"the paper's bell": (Bell(*PAPER_BELL, floor=0, early=0), "--")}
            if "peak" in settings and "floor" in settings and settings["trigger"] == trigger:
                own = Bell(*(settings[key] for key in ("nearest", "peak", "farthest", "floor", "early")))
                bells["the prefetcher's own reward"] = own, "-"
            for label, (bell, line) in bells.items():
                reward = np.append(np.maximum(bell.rewards.values, 0), 0) * (shares[:-1].max() or 1)
                (legend[label],) = axes.plot(reward, line, color="black", linewidth=0.9)
    grid[-1][0].set_xlabel("demand accesses from request to first use")
    grid[-1][1].set_xlabel("L1D misses and first uses from request to first use")
    add_legend(figure, list(legend.values()), list(legend))
    return figure


def curves(summary: Summary, metric: str) -> Figure:
    """`metric` is "speed-up", or a rate that each point of a run's curve has."""
    traces = summary.traces_with_curves()[:MOST_CURVES]
    columns = min(CURVES_PER_ROW, len(traces))
    rows, label = -(-len(traces) // columns), "L1D coverage" if metric == "coverage" else metric
    figure = new_figure(0.6 + 1.9 * rows)
    drawn: list[Any] = []
    for number, trace in enumerate(traces, 1):
        axes, baseline = figure.add_subplot(rows, columns, number), summary.cells[trace, NO_PREFETCHER]
        millions, drawn = _curve(baseline, "instructions") / 1e6, []
        for name in summary.prefetchers:
            if not (cell := summary.cells[trace, name]):
                values = millions * np.nan
            elif metric == "speed-up":
                values = _curve(cell, "ipc") / _curve(baseline, "ipc")
            else:
                values = _curve(cell, metric)
            drawn += axes.plot(millions, values, color=colour_of(summary, name), linewidth=1.2)
        axes.axvspan(0, baseline[0]["warmup"] / 1e6, color="#f0f1f3", zorder=0)
        axes.set(
            title=shortened(trace).replace(" on ", "\non ", len(summary.machines) > 1),
            xlim=(0, millions[-1]),
            ylabel=label if (number - 1) % columns == 0 else "",
        )
        axes.grid(axis="y")
        if metric != "speed-up":
            axes.set_ylim(0, 1.03)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.supxlabel("million instructions (warm-up shaded)", fontsize=9)
    add_legend(figure, drawn, summary.prefetchers)
    return figure


def _curve(cell: Cell, key: str) -> Any:
    return np.array([[point[key] for point in run["curve"]] for run in cell], float).mean(axis=0)


def _stack_figure(summary: Summary, names: list[str], panels: int) -> tuple[Figure, Any]:
    figure = new_figure(0.9 + BAR_INCHES * len(summary.traces) * (len(names) + 1.2))
    row = figure.subplots(1, panels, sharey=True, squeeze=False)[0]
    labels = [shortened(label) for trace in summary.traces for label in (trace, *names)]
    row[0].set_yticks(range(len(labels)), labels)
    row[0].set_ylim(len(labels) - 0.3, -0.6)
    for label in row[0].get_yticklabels()[:: len(names) + 1]:
        label.set_fontweight("bold")
    for axes in row:
        axes.tick_params(axis="y", length=0)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure, row


def _stack(
    axes: Any,
    summary: Summary,
    counts_of: Callable[[Cell], dict[str, int]],
    colours: dict[str, str],
    on_top: str = "",
) -> list[Any]:
    """Each bar is shares of its own total, in which `on_top` does not count."""
    cells = [
        counts_of(summary.cells[trace, name]) for trace in summary.traces for name in summary.prefetchers
    ]
    places = [1 + index + index // len(summary.prefetchers) for index in range(len(cells))]
    totals = np.array([max(sum(cell.get(key, 0) for key in colours if key != on_top), 1) for cell in cells])
    left, drawn = np.zeros(len(cells)), []
    for key, colour in colours.items():
        shares = np.array([cell.get(key, 0) for cell in cells]) / totals
        drawn.append(axes.barh(places, shares, 0.85, left=left, color=colour))
        left = left + shares
    return drawn


def colour_of(summary: Summary, name: str) -> str:
    return GREY if name == NO_PREFETCHER else COLOURS[summary.prefetchers.index(name) % len(COLOURS)]
