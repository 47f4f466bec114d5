"""Runs of schedulers as a table for each scenario, with differences from the baseline paired by seed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from corewise.errors import printable
from corewise.report.intervals import margin_of
from corewise.studies.policies.schedulers import BASELINE
from corewise.thermal.metrics import Result


class Estimate(NamedTuple):
    mean: float
    margin: float
    """Half of the 95% interval over seeds, or 0 for one seed."""


class Table:
    """Each figure is averaged over the scenario's cases, and then over seeds."""

    def __init__(self, title: str, runs: list[Result]) -> None:
        self.title, self.runs = printable(title), _grouped(runs, "scheduler")
        self.schedulers, self.seeds = list(self.runs), {run["seed"] for run in runs}
        self.baseline = BASELINE if BASELINE in self.runs else self.schedulers[0]
        self._baselines = {_pairing(run): run for run in self.runs[self.baseline]}
        # A mean without the runs that failed could not be compared with the others.
        self.incomplete = {
            name for name, each in self.runs.items() if any(run.get("incomplete") for run in each)
        }
        serial = runs[0].get("settings", {}).get("scenario", {}).get("arrivals") == "serial"
        self.columns = [
            column
            for column in (SERIAL_COLUMNS if serial else COLUMNS)
            if all(run.get(column.key) is not None for run in runs)
        ]

    def estimate(self, scheduler: str, key: str, change: bool = False) -> Estimate | None:
        """A `change` from the baseline is in kelvins for a temperature, and otherwise in per cent."""
        if scheduler in self.incomplete or (change and self.baseline in self.incomplete):
            return None
        by_seed = defaultdict(list)
        for run in self.runs[scheduler]:
            if not change:
                by_seed[run["seed"]].append(run[key])
            elif base := self._baselines.get(_pairing(run)):
                difference = run[key] - base[key]
                by_seed[run["seed"]].append(
                    difference if key.endswith("_c") else 100 * difference / base[key]
                )
        means = [fmean(values) for values in by_seed.values()]
        return Estimate(fmean(means), margin_of(means)) if means else None

    def coolest(self, count: int) -> Table:
        """The same, with only the baseline and the whole schedulers of the lowest mean peak."""
        whole = [name for name in self.schedulers if name not in self.incomplete]
        whole.sort(key=lambda name: fmean(run["mean_peak_c"] for run in self.runs[name]))
        kept = {*whole[:count], *{self.baseline} - self.incomplete} or {self.baseline}
        return Table(self.title, [run for name, runs in self.runs.items() if name in kept for run in runs])

    def examples(self) -> dict[str, Result]:
        """One run of each scheduler: that of the first case and seed."""
        return {name: runs[0] for name, runs in self.runs.items()}


@dataclass(frozen=True)
class Column:
    heading: str
    key: str
    form: str
    change: bool = False

    def text(self, table: Table, scheduler: str) -> str:
        estimate = table.estimate(scheduler, self.key, self.change)
        if scheduler in table.incomplete:
            return "-"
        if estimate is None or (self.change and scheduler == table.baseline):
            return ""
        if self.change:
            return f"{estimate.mean:+z{self.form}}" + f" ±{estimate.margin:{self.form}}" * (
                estimate.margin > 0
            )
        cut_short = self.key.endswith("response_s") and any(
            run.get("unfinished") for run in table.runs[scheduler]
        )
        return ">" * cut_short + format(estimate.mean, self.form)


def _with_change(heading: str, key: str, form: str, change_form: str, unit: str) -> list[Column]:
    return [Column(heading, key, form), Column(f"change\n{unit}", key, change_form, change=True)]


_MEAN_PEAK = _with_change("mean\npeak C", "mean_peak_c", ".1f", ".2f", "K")
_RESPONSE = _with_change("response\ns", "mean_response_s", ".3f", ".1f", "%")
COLUMNS = [
    *_MEAN_PEAK,
    *_with_change("max\npeak C", "max_peak_c", ".1f", ".1f", "K"),
    *_RESPONSE,
    Column("p99\ns", "p99_response_s", ".2f"),
    Column("moves\n/s", "moves_per_s", ".1f"),
]
# With one task at a time, the ReLeTA paper reads the sensors as each ends.
SERIAL_COLUMNS = [
    *_MEAN_PEAK,
    *_with_change("peak at\nfinish C", "peak_at_finish_c", ".1f", ".2f", "K"),
    Column("mean\nC", "mean_c", ".1f"),
    *_RESPONSE,
]


class ThermalSummary:
    """A run needs `scenario`, `scheduler`, `seed`, and the figures of `corewise.thermal.metrics`."""

    def __init__(self, runs: list[Result]) -> None:
        self.runs = runs
        self.tables = [Table(title, members) for title, members in _grouped(runs, "scenario").items()]
        self.seeds = list(dict.fromkeys(run["seed"] for run in runs))
        self.notes = [_on_changes(self.tables)]
        if any(table.incomplete for table in self.tables):
            self.notes.append("- marks a scheduler of which some runs failed.")
        if any(run.get("unfinished") for run in runs):
            self.notes.append("> marks a lower bound: some tasks were still queued when the run ended.")
        self.notes += _on_idle_schedulers(self.tables)
        self.notes += [printable(note) for run in runs for note in run.get("notes", [])]

    def settings(self) -> dict[str, object]:
        """Those of each scheduler and each case, and the versions, as far as the runs record them."""
        found = {}
        for run in self.runs:
            labels = {
                "scheduler": run["scheduler"],
                "scenario": f"{run.get('case', 0) + 1}. {run['scenario']}",
            }
            for part, settings in run.get("settings", {}).items():
                found[printable(labels.get(part, part))] = settings
        if "versions" in self.runs[0]:
            found["versions"] = self.runs[0]["versions"]
        return found


def _on_changes(tables: list[Table]) -> str:
    """The tables of a live log may differ in their baselines and their seeds."""
    baseline, *others = {table.baseline for table in tables}
    if others:
        has_usual = BASELINE in (baseline, *others)
        baseline = f"{BASELINE}, or else from " * has_usual + "each table's first row"
    note = f"Changes are from {baseline}."
    if counts := {len(table.seeds) for table in tables} - {1}:
        span = f"each table's {min(counts)} to " * (len(counts) > 1)
        note += f" ± is the 95% interval over {span}{max(counts)} seeds."
    return note


def _on_idle_schedulers(tables: list[Table]) -> Iterator[str]:
    """Live jobs that are brief, idle or too many are never placed."""
    for number, table in enumerate(tables, 1):
        where = f" of table {number}" * (len(tables) > 1)
        for name, runs in table.runs.items():
            if idle := sum(run.get("placements") == 0 for run in runs):
                yield f"{name} placed no job in {idle} of {len(runs)} rounds{where}, so Linux ran those."


def _grouped(runs: list[Result], key: str) -> dict[str, list[Result]]:
    groups = defaultdict(list)
    for run in runs:
        groups[printable(run[key])].append(run)
    return dict(groups)


def _pairing(run: Result) -> tuple[int, int]:
    return run.get("case", 0), run["seed"]
