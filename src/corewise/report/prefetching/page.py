"""The report on prefetchers: one HTML page that needs no other file."""

from collections.abc import Mapping, Sequence
from functools import partial

from corewise.report.canvas import Drawing
from corewise.report.markup import rendered
from corewise.report.prefetching import figures, mean_figures
from corewise.report.prefetching.summary import SPEEDUP, Summary, fates_of, mpki
from corewise.report.prefetching.sweeps import lines_of

MOST_DRAWN, MOST_BARS, MOST_SWEEPS, MOST_ROWS, MOST_MACHINES = 16, 600, 6, 2000, 20


def drawings_of(summary: Summary) -> dict[str, Drawing]:
    """Each figure by its name. Those with a bar for each trace are left out where there would be too many."""
    shown = summary.best(MOST_DRAWN)
    drawings: dict[str, Drawing] = {}
    if not shown.traces:
        return drawings
    if each_trace := len(shown.traces) * len(shown.everyone) <= MOST_BARS:
        drawings |= {f"{level}_mpki": partial(figures.bars, shown, mpki(level)) for level in shown.levels}
    if not shown.prefetchers:
        return drawings
    if each_trace:
        drawings["speedups"] = partial(figures.bars, shown, SPEEDUP)
        drawings |= {draw.__name__: partial(draw, shown) for draw in (figures.outcomes, figures.fates)}
    if len(shown.traces) > figures.MOST_CURVES:
        drawings["sorted_speedups"] = partial(mean_figures.sorted_speedups, shown)
    if (len(shown.groups) > 1 or not each_trace) and len(shown.groups) * len(shown.everyone) <= MOST_BARS:
        drawings["means"] = partial(figures.bars, shown, SPEEDUP, each_trace=False)
    for setting, lines in list(lines_of(summary.results).items())[:MOST_SWEEPS]:
        drawings[f"sweep_{setting.replace('.', '_')}"] = partial(mean_figures.sweep, summary, setting, lines)
    drawings["distances"] = partial(figures.distances, shown)
    if shown.traces_with_curves():
        drawings |= {
            f"{each}_curves": partial(figures.curves, shown, each) for each in ("speed-up", "coverage")
        }
    return drawings


def page_of(summary: Summary, svgs: Mapping[str, str], failures: Sequence[str]) -> str:
    machines = {run["machine"]: run["settings"]["machine"] for run in summary.runs}
    return rendered(
        "prefetching/page.html",
        svgs,
        failures,
        summary=summary,
        shown=summary.best(MOST_DRAWN),
        machines=list(machines.values())[:MOST_MACHINES],
        has_all_results=len(summary.traces) * len(summary.everyone) <= MOST_ROWS,
        sweep_names=[name for name in svgs if name.startswith("sweep_")],
        most_curves=figures.MOST_CURVES,
        most_lines=mean_figures.MOST_LINES,
        fates_of=fates_of,
    )
