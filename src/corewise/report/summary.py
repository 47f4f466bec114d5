"""Runs, averaged over their seeds and laid out by trace and prefetcher, for every kind of output."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean

from corewise.errors import printable
from corewise.machine.config import LEVELS
from corewise.machine.measurement import Result
from corewise.studies.choices import NO_PREFETCHER

Cell = list[Result]  # One trace and one prefetcher: a run for each seed.
MEAN = "geometric mean"

OUTCOME_NAMES = {
    "hit_prefetched": "hit on a prefetched line",
    "shorter_wait": "shorter wait",
    "non_timely": "non-timely",
    "miss_not_prefetched": "miss, not prefetched",
    "hit_older_demand": "hit on an older demand",
    "prefetch_never_hit": "prefetch never hit",
}


@dataclass(frozen=True)
class Column:
    title: str
    of_run: Callable[[Result], float | None]
    form: str

    def value(self, cell: Cell) -> float | None:
        values = [value for run in cell if (value := self.of_run(run)) is not None]
        return (geometric_mean if self is SPEEDUP else fmean)(values) if values else None

    def text(self, cell: Cell) -> str:
        value = self.value(cell)
        return "-" if value is None else format(value, self.form)


def _of_first_prefetcher(metric: str) -> Callable[[Result], float | None]:
    return lambda run: next((each[metric] for each in run["prefetchers"].values()), None)


def mpki(level: str) -> Column:
    return Column(f"{level.upper()} MPKI", lambda run: run["caches"].get(level, {}).get("mpki"), ".2f")


IPC = Column("IPC", lambda run: run["ipc"], ".3f")
SPEEDUP = Column("speed-up", lambda run: run.get("speedup"), ".3f")
RATES = [
    Column(metric, _of_first_prefetcher(metric), ".0%") for metric in ("coverage", "accuracy", "timeliness")
]
TRAFFIC = Column("DRAM B/KI", lambda run: 1000 * run["dram"]["bytes"] / run["instructions"], ",.0f")
ENERGY = Column("energy nJ/I", lambda run: run["energy"]["total"], ".2f")
STORAGE = Column("storage KiB", lambda run: storage_bytes_of(run) / 1024, ",.1f")


class Summary:
    def __init__(self, runs: list[Result]) -> None:
        self.runs = runs
        labels = _labels(list(dict.fromkeys(run["trace"] for run in runs)))
        self.cells: dict[tuple[str, str], Cell] = defaultdict(list)
        for run in runs:
            self.cells[labels[run["trace"]], printable(run["prefetcher"])].append(run)
        self.traces = list(labels.values())
        self.groups: dict[str, list[str]] = defaultdict(list)
        others = ["other traces" if any(run["groups"] for run in runs) else ""]
        for trace, groups in {labels[run["trace"]]: run["groups"] for run in runs}.items():
            for group in groups or others:
                self.groups[group].append(trace)
        self.everyone = list(dict.fromkeys(prefetcher for _, prefetcher in self.cells))
        self.prefetchers = [name for name in self.everyone if name != NO_PREFETCHER]
        self.levels = [level for level in LEVELS if level in runs[0]["caches"]]
        self.columns = [IPC, SPEEDUP, *map(mpki, self.levels), *RATES, TRAFFIC, ENERGY]

    def across_traces(self, prefetcher: str, group: str | None = None) -> Cell:
        traces = self.traces if group is None else self.groups[group]
        return [run for trace in traces for run in self.cells[trace, prefetcher]]

    def first_touch_share(self, trace: str) -> float | None:
        """Of the last level's misses with no prefetcher."""
        runs = self.cells[trace, NO_PREFETCHER]
        misses = sum(run["caches"][self.levels[-1]]["misses"] for run in runs)
        touches: list[int] = [run["first_touches"] for run in runs if "first_touches" in run]
        return min(sum(touches) / misses, 1) if misses and touches else None

    def overall(self) -> list[tuple[str, ...]]:
        """A heading, then a row for each prefetcher in each group."""
        rows: list[tuple[str, ...]] = [("prefetcher", "speed-up", "worst", "best", STORAGE.title)]
        for group, traces in self.groups.items():
            rows += [(f"{group} ({len(traces)})", "", "", "", "")] if group else []
            for name in self.prefetchers:
                runs = self.across_traces(name, group)
                speedups = [SPEEDUP.value(self.cells[trace, name]) or 0 for trace in traces]
                extremes = f"{min(speedups):.3f}", f"{max(speedups):.3f}"
                rows.append(("  " * bool(group) + name, SPEEDUP.text(runs), *extremes, STORAGE.text(runs)))
        return rows


def storage_bytes_of(run: Result) -> int:
    return sum(each["storage_bytes"] for each in run["prefetchers"].values())


def outcomes_of(cell: Cell) -> dict[str, int]:
    return _summed(run["outcomes"] for run in cell)


def fates_of(cell: Cell) -> dict[str, int]:
    return _summed(each["fates"] for run in cell for each in run["prefetchers"].values())


def _summed(counts: Iterable[dict[str, int]]) -> dict[str, int]:
    total: dict[str, int] = defaultdict(int)
    for each in counts:
        for name, count in each.items():
            total[name] += count
    return dict(total)


def _labels(paths: list[str]) -> dict[str, str]:
    """File names without their endings, unless that would make two alike."""
    short = [
        re.sub(r"(?<=.)(\.(champsimtrace|champsim|trace|cwt|xz|gz|bz2|zst))+$", "", Path(path).name)
        for path in paths
    ]
    return dict(zip(paths, map(printable, short if len(set(short)) == len(short) else paths), strict=True))
