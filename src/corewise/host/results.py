"""From a log of live runs to results like the simulator's: one for each round."""

import json
from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from corewise.errors import InputError
from corewise.host.log import VERSION
from corewise.thermal.floorplan import Values
from corewise.thermal.metrics import Result, response_metrics, temperature_metrics
from corewise.thermal.text import numbered_lines
from corewise.thermal.view import NONE

UNSCHEDULED = "linux"
Record = dict[str, Any]


def read_results(path: Path, only_run: str | None = None) -> list[Result]:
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
            except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
                raise InputError(f"{path}:{number}: not a line of a log of live runs") from None
            if record.get("version", VERSION) != VERSION:
                raise InputError(
                    f"{path}:{number}: a log of version {record['version']}, and this reads {VERSION}"
                )
    results: list[Result] = []
    seeds_used: dict[str, int] = {}
    for run, records in events.items():
        try:
            with np.errstate(all="raise"):
                rounds = _rounds(records, np.array(readings.pop(run, np.empty((0, 1)))))
            json.dumps(rounds, allow_nan=False)  # Raises unless every figure is finite.
            # Rounds are compared within a seed, so a later run of the same scheduler takes new ones.
            first_seed = max((seeds_used.get(each["scheduler"], 0) for each in rounds), default=0)
            for each in rounds:
                results.append(each | {"seed": first_seed + each["seed"]})
                seeds_used[each["scheduler"]] = results[-1]["seed"] + 1
        except (ValueError, TypeError, LookupError, ArithmeticError):
            raise InputError(f"{path}: the records of run {run} are damaged") from None
    if not results:
        raise InputError(f"{path}: holds no run in which a job ended and a sensor was read")
    return results


def _rounds(records: list[Record], readings: Values) -> list[Result]:
    """A row of `readings` is a time, and then each sensor's Celsius."""
    begin, rounds = records[0], []
    name = begin["scheduler"] + " (pinned)" * (begin["scheduler"] == UNSCHEDULED)
    times_s = readings[:, 0]
    if not (np.diff(times_s, prepend=0) >= 0).all():
        raise ValueError("the readings are out of order")
    openings = [index for index, record in enumerate(records) if record["event"] == "round"]
    for first, end in pairwise([*openings, len(records)]):
        opening, events = records[first], records[first:end]
        if opening["pair"] is None or not (ends := _of_kind("end", events)):
            continue
        # A reading speaks for the interval before it, so the one that follows the last job counts too.
        during = readings[bisect_right(times_s, opening["s"]) : bisect_left(times_s, ends[-1]["s"]) + 1]
        if temperatures := _temperatures(during, opening["s"], begin["sensor_of"]):
            started_s = {start["job"]: start["s"] for start in _of_kind("start", events)}
            rounds.append(
                {
                    "scheduler": name if opening["scheduled"] else UNSCHEDULED,
                    "seed": opening["pair"],
                    "scenario": "live" + ", with simulated temperatures" * begin["simulated"],
                    "settings": {"scheduler": begin["settings"]} if opening["scheduled"] else {},
                    "moves_per_s": len(_of_kind("move", events)) / (ends[-1]["s"] - opening["s"]),
                    **temperatures,
                    **response_metrics(np.array([end["s"] - started_s[end["job"]] for end in ends])),
                }
            )
    return rounds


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
