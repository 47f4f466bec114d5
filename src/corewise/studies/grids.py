"""In a study file, a list of values stands for each of them."""

import math
import re
from collections.abc import Iterator
from itertools import product
from typing import Any

from corewise.errors import InputError
from corewise.machine.config import LEVELS
from corewise.studies.policies.prefetchers import JOIN, NO_PREFETCHER
from corewise.studies.policies.schedulers import BASELINE, CAPPED

MOST_POINTS = 10_000
_BASELINES = NO_PREFETCHER, BASELINE, CAPPED


def points(
    table: dict[str, Any], most: int = MOST_POINTS, whole: tuple[str, ...] = ()
) -> list[dict[str, Any]]:
    """Every combination of the table's lists. Those named in `whole` are single values."""
    varied = {key: values for key, values in table.items() if isinstance(values, list) and key not in whole}
    if not 1 <= math.prod(map(len, varied.values())) <= most:
        raise InputError(f"its lists must make 1 to {most:,} cases")
    return [table | dict(zip(varied, values, strict=True)) for values in product(*varied.values())]


def policies(entries: list[str | dict[str, Any]]) -> dict[str, str]:
    """Each as it would be typed, by what results call it: that, or its `label` and what is swept."""
    found: dict[str, str] = {}
    for title, typed in (each for entry in entries for each in _policies(entry)):
        if found.setdefault(title, typed) != typed:
            raise InputError(f"{title!r} is the label of both {found[title]} and {typed}")
    return found


def _policies(entry: str | dict[str, Any]) -> Iterator[tuple[str, str]]:
    if isinstance(entry, str):
        yield entry.strip(), entry
        return
    table = dict(entry)
    name, label = table.pop("name", None), str(table.pop("label", "")).strip()
    if not isinstance(name, str):
        raise InputError(f'{entry} needs one name, such as name = "mine.py:Mine"')
    if label in _BASELINES:
        raise InputError(f"{name}: the label {label!r} is a baseline's")
    for point in points(table):
        typed = with_settings(name, point)
        yield labelled(label, point, table) if label else typed, typed


def labelled(label: str, point: dict[str, Any], table: dict[str, Any]) -> str:
    swept = {key: value for key, value in point.items() if value is not table[key]}
    return ":".join(filter(None, [label, as_typed(swept)]))


def with_settings(name: str, settings: dict[str, Any]) -> str:
    """`name` may have some already. In `a+b` they are b's."""
    if not settings:
        return name
    if not re.search(r":[\w\s-]+=", JOIN.split(name)[-1]):
        return f"{name}:{as_typed(settings)}"
    before, _, level = name.rpartition("@")
    if level.strip().lower() in LEVELS:
        return f"{before},{as_typed(settings)}@{level}"
    return f"{name},{as_typed(settings)}"


def as_typed(settings: dict[str, Any]) -> str:
    return ",".join(
        f"{key}={str(value).lower() if isinstance(value, bool) else value}" for key, value in settings.items()
    )


def flattened(table: dict[str, Any]) -> dict[str, Any]:
    """`{"dram": {"banks": 8}}` gives `{"dram.banks": 8}`."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        inner = flattened(value) if isinstance(value, dict) else None
        flat |= {key: value} if inner is None else {f"{key}.{name}": each for name, each in inner.items()}
    return flat
