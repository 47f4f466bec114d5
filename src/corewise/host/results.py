"""From a log of live runs to results like the simulator's: one for each round that can be trusted."""

import json
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from corewise.errors import InputError
from corewise.host.log import VERSION
from corewise.host.matching import Trial, matched
from corewise.thermal.floorplan import Values
from corewise.thermal.metrics import Result, response_metrics, temperature_metrics
from corewise.thermal.text import numbered_lines
from corewise.thermal.view import NONE

UNSCHEDULED = "linux"
_UNFINISHED = "the scheduler failed, or the run was killed or is still going"
Record = dict[str, Any]


def read_results(path: Path, only_run: str | None = None) -> list[Result]:
    """The first has `notes` on what was left out, if anything was."""
    events: dict[str, list[Record]] = defaultdict(list)
    readings: dict[str, list[Values]] = defaultdict(list)
    for number, line in numbered_lines(path):
        # A line without its ending is one that is still being written.
        if line.strip() and line.endswith("\n"):
            try:
                record = json.loads(line)
                if only_run not in (None, record["run"]):
                    continue
                if record["event"] == "readings":  # Nearly all of a log, so they are kept small.
                    readings[record["run"]].append(np.array([record["s"], *record["celsius"]], float))
                else:
                    events[record["run"]].append(record)
            except ValueError, TypeError, KeyError, OverflowError, RecursionError:
                raise InputError(f"{path}:{number}: not a line of a log of live runs") from None
            if record.get("version", VERSION) != VERSION:
                raise InputError(
                    f"{path}:{number}: a log of version {record['version']}, and this reads {VERSION}"
                )
    trials: list[Trial] = []
    left_out: Counter[tuple[str, str, str]] = Counter()
    for run, records in events.items():
        try:
            with np.errstate(all="raise"):
                for kind, trial in _trials(records, np.array(readings.pop(run, np.empty((0, 1))))):
                    json.dumps(trial, allow_nan=False)  # Raises unless every figure is finite.
                    if isinstance(trial, str):
                        left_out[kind, _name(records[0]), trial] += 1
                    else:
                        trials.append(trial)
        except ValueError, TypeError, LookupError, ArithmeticError:
            raise InputError(f"{path}: the records of run {run} are damaged") from None
    notes = [
        f"Left out {count:,} {kind}{'s' * (count > 1)} of {name}: {flaw}."
        for (kind, name, flaw), count in left_out.items()
    ]
    if not trials:
        # The log of a run that has just ended may be a temporary file.
        lack = "--ab has nothing to compare." if only_run else f"{path}: holds no run to report on."
        raise InputError(" ".join([lack, *notes]))
    first, *others = matched(trials)
    return [first | {"notes": notes} if notes else first, *others]


def _trials(records: list[Record], readings: Values) -> Iterator[tuple[str, Trial | str]]:
    """What each of a run's is called, and its results or else why it is left out.

    A row of `readings` is a time, and then each sensor's Celsius.
    """
    if not (np.diff(readings[:, 0], prepend=0) >= 0).all():
        raise ValueError("the readings are out of order")
    openings = [index for index, record in enumerate(records) if record["event"] == "round"]
    rounds = [records[first:end] for first, end in pairwise([*openings, len(records)])]
    for pair, group in groupby(rounds, lambda events: events[0]["pair"]):
        # Only a comparison begins with a round that is in no pair.
        kind, size = ("pair", 2) if rounds[0][0]["pair"] is None and pair is not None else ("run", 1)
        members = list(group)
        flaw = next(filter(None, map(_flaw, members)), _UNFINISHED if len(members) != size else None)
        if flaw == _UNFINISHED or (flaw and (size > 1 or pair is None)):
            yield kind, flaw
        elif pair is not None:
            trial = [result for events in members if (result := _result(records[0], events, readings))]
            if flaw and trial:  # A plain run: a title of its own keeps it out of every comparison.
                trial[0]["scenario"] += f", run {records[0]['run']}, in which {flaw}"
            yield kind, trial if len(trial) == size else "no sensor was read"


def _flaw(events: list[Record]) -> str | None:
    if not (finishes := _of_kind("finish", events)):
        return _UNFINISHED
    if finishes[0]["interrupted"]:
        return "the jobs were interrupted"
    return "a job failed" if finishes[0]["status"] else None


def _result(begin: Record, events: list[Record], readings: Values) -> Result | None:
    opening, ends, times_s = events[0], _of_kind("end", events), readings[:, 0]
    if not ends:
        return None
    # A reading speaks for the interval before it, so the one that follows the last job counts too.
    during = readings[bisect_right(times_s, opening["s"]) : bisect_left(times_s, ends[-1]["s"]) + 1]
    if not (temperatures := _temperatures(during, opening["s"], begin["sensor_of"])):
        return None
    started_s = {start["job"]: start["s"] for start in _of_kind("start", events)}
    scheduled = {
        "scheduler": _name(begin),
        "settings": {"scheduler": begin["settings"]},
        "placements": len(_of_kind("pin", events) + _of_kind("steer", events)),
    }
    return {
        **(scheduled if opening["scheduled"] else {"scheduler": UNSCHEDULED, "settings": {}}),
        "scenario": "live" + ", with simulated temperatures" * begin["simulated"],
        "jobs": begin["jobs"],
        "moves_per_s": len(_of_kind("move", events)) / (ends[-1]["s"] - opening["s"]),
        **temperatures,
        **response_metrics(np.array([end["s"] - started_s[end["job"]] for end in ends])),
    }


def _name(begin: Record) -> str:
    name: str = begin["scheduler"]
    return name + " (pinned)" * (name == UNSCHEDULED)


def _temperatures(readings: Values, start_s: float, sensor_of: list[int]) -> Result | None:
    """Over the CPUs that have readings, and the times at which any has."""
    celsius = readings[:, 1:]
    known = ~np.isnan(celsius)
    if not known.any():
        return None
    intervals_s, read = np.diff(readings[:, 0], prepend=start_s), known.any(axis=1)
    seconds, totals = intervals_s @ known, intervals_s @ np.where(known, celsius, 0)
    sensors = [sensor for sensor in sensor_of if sensor != NONE and seconds[sensor] > 0]
    peaks_c = np.fmax.reduce(celsius, axis=1)
    return temperature_metrics(intervals_s[read], peaks_c[read], totals[sensors] / seconds[sensors])


def _of_kind(event: str, records: list[Record]) -> list[Record]:
    return [record for record in records if record["event"] == event]
