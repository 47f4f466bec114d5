"""Runs, averaged over their seeds and laid out by trace and prefetcher, for every kind of output."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean

from corewise.errors import printable
from corewise.machine.config import LEVELS
from corewise.machine.measurement import Result, coverage_of, rates_of
from corewise.report.intervals import margin_of
from corewise.report.prefetching.simpoints import by_program
from corewise.studies.policies.prefetchers import NO_PREFETCHER
from corewise.studies.prefetching.baselines import pairing_of, relative_traffic
from corewise.studies.prefetching.window import short_name

Cell = list[Result]  # One trace and one prefetcher: a run for each seed.
MEAN = "geometric mean"
MOST_RANKED = 30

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
    mean: Callable[[list[float]], float] = fmean

    def value(self, cell: Cell) -> float | None:
        values = [value for run in cell if (value := self.of_run(run)) is not None]
        return self.mean(values) if values else None

    def text(self, cell: Cell) -> str:
        return self.written(self.value(cell))

    def written(self, value: float | None) -> str:
        return "-" if value is None else format(value, self.form)

    def margin(self, cell: Cell) -> float:
        """Half of the 95% interval of its value, over seeds."""
        by_seed = defaultdict(list)
        for run in cell:
            by_seed[run["seed"]].append(run)
        return margin_of([value for runs in by_seed.values() if (value := self.value(runs)) is not None])

    def text_with_margin(self, cell: Cell) -> str:
        margin = self.margin(cell)
        return self.text(cell) + f" ±{margin:{self.form}}" * (margin > 0)


def _rate(metric: str) -> Column:
    return Column(metric, lambda run: _rates(run)[metric] if run["prefetchers"] else None, ".0%")


def _rates(run: Result) -> dict[str, float | None]:
    """Of all its prefetchers together. A miss above the lowest may yet be covered, so it does not count."""
    caches = [run["caches"][level] for level in LEVELS if level in run["prefetchers"]]
    counts = {"covered": sum(cache["covered"] for cache in caches), "misses": caches[-1]["misses"]}
    return {"coverage": coverage_of(counts), **rates_of(fates_of([run]))}


def mpki(level: str) -> Column:
    return Column(f"{level.upper()} MPKI", lambda run: run["caches"].get(level, {}).get("mpki"), ".2f")


IPC = Column("IPC", lambda run: run["ipc"], ".3f")
SPEEDUP = Column("speed-up", lambda run: run.get("speedup"), ".3f", geometric_mean)
MIX_SCORES = [
    Column("weighted speed-up", lambda run: run.get("weighted_speedup"), ".3f"),
    Column("harmonic speed-up", lambda run: run.get("harmonic_speedup"), ".3f"),
]
RATES = [_rate(metric) for metric in ("coverage", "accuracy", "timeliness")]
TRAFFIC = Column("DRAM B/KI", lambda run: 1000 * run["dram"]["bytes"] / run["instructions"], ",.0f")
ENERGY = Column("energy nJ/I", lambda run: run["energy"]["total"], ".2f")
STORAGE = Column("storage KiB", lambda run: (size := storage_bytes_of(run)) and size / 1024, ",.1f")


class Summary:
    """With several machines, each of `traces` and of `groups` is one on one machine, and is named so.

    `results` are the runs, but with a program in the place of its SimPoints.
    """

    def __init__(self, runs: list[Result], results: list[Result] | None = None) -> None:
        self.runs, self.results = runs, by_program(runs) if results is None else results
        self._baselines = {pairing_of(run): run for run in self.results if run["prefetcher"] == NO_PREFETCHER}
        self.seeds = sorted({run["seed"] for run in runs})
        self.machines = list(dict.fromkeys(run["machine"] for run in runs))
        labels = _labels({_subject(run): "program" in run or "cores" in run for run in runs})
        self.cells: dict[tuple[str, str], Cell] = defaultdict(list)
        for run in self.results:
            self.cells[self._on(labels[run["trace"]], run["machine"]), printable(run["prefetcher"])].append(
                run
            )
        others = ["other traces" if any(run["groups"] for run in runs) else ""]
        groups = {labels[_subject(run)]: run["groups"] or others for run in runs}
        self.group_names = list(dict.fromkeys(group for each in groups.values() for group in each))
        self.groups = {
            self._on(group, machine): [self._on(trace, machine) for trace in groups if group in groups[trace]]
            for machine in self.machines
            for group in self.group_names
        }
        self.traces = list(dict.fromkeys(trace for trace, _ in self.cells))
        self.everyone = list(dict.fromkeys(prefetcher for _, prefetcher in self.cells))
        self.prefetchers = [name for name in self.everyone if name != NO_PREFETCHER]
        self.levels = [level for level in LEVELS if any(level in run["caches"] for run in runs)]
        self.has_mixes = any("cores" in run for run in runs)
        self.columns = [
            IPC,
            SPEEDUP,
            *MIX_SCORES * self.has_mixes,
            *map(mpki, self.levels),
            *RATES,
            TRAFFIC,
            ENERGY,
        ]

    def across_traces(self, prefetcher: str) -> Cell:
        return [run for trace in self.traces for run in self.cells[trace, prefetcher]]

    def traces_with_curves(self) -> list[str]:
        """A mix has none."""
        return [
            trace for trace in self.traces if any("curve" in run for run in self.cells[trace, NO_PREFETCHER])
        ]

    def any_run(self, trace: str) -> Result:
        return next(run for name in self.everyone for run in self.cells[trace, name])

    def whole(self, traces: list[str], prefetcher: str) -> Cell:
        """Empty if a run failed: a mean without it could not be compared with the others."""
        runs = [run for trace in traces for run in self.cells[trace, prefetcher] if "speedup" in run]
        return runs if len(runs) == len(traces) * len(self.seeds) else []

    def relative_traffic(self, cell: Cell) -> float | None:
        baselines = [each for run in cell if (each := self._baselines.get(pairing_of(run)))]
        return relative_traffic(cell, baselines) if len(baselines) == len(cell) else None

    def on_machine(self, prefetcher: str, machine: str, group: str) -> Cell:
        return self.whole(self.groups[self._on(group, machine)], printable(prefetcher))

    def best(self, count: int) -> Summary:
        """The same, with only the baseline and the prefetchers of the highest mean speed-up."""
        if len(self.prefetchers) <= count:
            return self
        kept = {NO_PREFETCHER, *self._ranked(self.traces)[:count]}
        runs, results = (
            [run for run in each if printable(run["prefetcher"]) in kept]
            for each in (self.runs, self.results)
        )
        return Summary(runs, results)

    def first_touch_share(self, trace: str) -> float | None:
        """Of the last level's misses with no prefetcher."""
        runs = self.cells[trace, NO_PREFETCHER]
        misses = sum(list(run["caches"].values())[-1]["misses"] for run in runs)
        touches: list[int] = [run["first_touches"] for run in runs if "first_touches" in run]
        return min(sum(touches) / misses, 1) if misses and touches else None

    def overall(self) -> list[tuple[str, ...]]:
        """A heading, then a row for each prefetcher in each group, or for the best if there are many."""
        heading = "prefetcher", "speed-up", "worst", "worst on", "best", "DRAM traffic", STORAGE.title
        rows: list[tuple[str, ...]] = [heading]
        for group, traces in self.groups.items():
            names, titles = self.prefetchers, [f"{group} ({len(traces)})"] * bool(group)
            if len(names) > MOST_RANKED:
                titles.append(f"the best {MOST_RANKED} of {len(names):,}")
                names = self._ranked(traces)[:MOST_RANKED]
            rows += [(", ".join(titles), *[""] * (len(heading) - 1))] * bool(titles)
            rows += [("  " * bool(titles) + name, *self._means(traces, name)) for name in names]
        return rows

    def _means(self, traces: list[str], prefetcher: str) -> list[str]:
        if not (runs := self.whole(traces, prefetcher)):
            return ["incomplete", *["-"] * 5]
        speedups = {trace: SPEEDUP.value(self.cells[trace, prefetcher]) or 0 for trace in traces}
        worst = min(speedups, key=speedups.__getitem__)
        return [
            SPEEDUP.text_with_margin(runs),
            f"{speedups[worst]:.3f}",
            worst.removesuffix(f" on {printable(runs[0]['machine'])}"),
            f"{max(speedups.values()):.3f}",
            f"{traffic:.2f}" if (traffic := self.relative_traffic(runs)) is not None else "-",
            STORAGE.text(runs),
        ]

    def _ranked(self, traces: list[str]) -> list[str]:
        return sorted(self.prefetchers, key=lambda name: -(SPEEDUP.value(self.whole(traces, name)) or 0))

    def _on(self, name: str, machine: str) -> str:
        return printable(" on ".join(filter(None, [name, machine * (len(self.machines) > 1)])))


def storage_bytes_of(run: Result) -> int | None:
    sizes = [each["storage_bytes"] for each in run["prefetchers"].values()]
    return None if None in sizes else sum(sizes)


def outcomes_of(cell: Cell) -> dict[str, int]:
    return _summed(run["outcomes"] for run in cell)


def fates_of(cell: Cell) -> dict[str, int]:
    return _summed(each["fates"] for run in cell for each in run["prefetchers"].values())


def _summed(counts: Iterable[dict[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for each in counts:
        total.update(each)
    return dict(total)


def _subject(run: Result) -> str:
    return str(run.get("program", run["trace"]))


def _labels(is_name: dict[str, bool]) -> dict[str, str]:
    """File names without their endings, unless that would make two alike."""
    short = {name: name if named else short_name(Path(name)) for name, named in is_name.items()}
    return short if len(set(short.values())) == len(short) else {name: name for name in short}
