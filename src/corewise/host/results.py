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
from corewise.thermal.metrics import Result, response_metrics, temperature_metrics
from corewise.thermal.text import numbered_lines
from corewise.thermal.view import NONE

UNSCHEDULED = "linux"
Record = dict[str, Any]


def read_results(path: Path, only_run: str | None = None) -> list[Result]:
    runs = defaultdict(list)
    for number, line in numbered_lines(path):
        # A line without its ending is one that is still being written.
        if line.strip() and line.endswith("\n"):
            try:
                record = json.loads(line)
                runs[record["run"]].append(record)
            except (ValueError, TypeError, KeyError, RecursionError):
                raise InputError(f"{path}:{number}: not a line of a log of live runs") from None
            if record.get("version", VERSION) != VERSION:
                raise InputError(
                    f"{path}:{number}: a log of version {record['version']}, and this reads {VERSION}"
                )
    results: list[Result] = []
    for run, records in runs.items():
        try:
            if only_run in (None, run):
                results += _rounds(records, results)
        except (ValueError, TypeError, LookupError, ArithmeticError):
            raise InputError(f"{path}: the records of run {run} are damaged") from None
    if not results:
        raise InputError(f"{path}: holds no run in which a job ended and a sensor was read")
    return results


def _rounds(records: list[Record], earlier: list[Result]) -> list[Result]:
    begin, rounds = records[0], []
    name = begin["scheduler"] + " (pinned)" * (begin["scheduler"] == UNSCHEDULED)
    readings = _of_kind("readings", records)
    times_s = [reading["s"] for reading in readings]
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
    # Rounds are compared within a seed, so a later run of the same scheduler takes new ones.
    names = {result["scheduler"] for result in rounds}
    first_seed = max((result["seed"] + 1 for result in earlier if result["scheduler"] in names), default=0)
    return [result | {"seed": first_seed + result["seed"]} for result in rounds]


def _temperatures(readings: list[Record], start_s: float, sensor_of: list[int]) -> Result | None:
    """Over the CPUs that have readings, and the times at which any has."""
    sensors = [sensor for sensor in sensor_of if sensor != NONE]
    celsius = np.array([[reading["celsius"][sensor] for sensor in sensors] for reading in readings], float)
    known = ~np.isnan(celsius)
    if not known.any():
        return None
    intervals_s, read = np.diff([start_s, *(reading["s"] for reading in readings)]), known.any(axis=1)
    seconds = intervals_s @ known
    cpus_c = (intervals_s @ np.nan_to_num(celsius))[seconds > 0] / seconds[seconds > 0]
    return temperature_metrics(intervals_s[read], np.nanmax(celsius[read], axis=1), cpus_c)


def _of_kind(event: str, records: list[Record]) -> list[Record]:
    return [record for record in records if record["event"] == event]
