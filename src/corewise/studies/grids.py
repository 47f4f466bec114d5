"""In a study file, a list of values stands for each of them."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

from corewise.errors import InputError

MOST_POINTS = 10_000


def points(
    table: dict[str, Any], most: int = MOST_POINTS, whole: tuple[str, ...] = ()
) -> list[dict[str, Any]]:
    """Every combination of the table's lists. Those named in `whole` are single values."""
    varied = {key: values for key, values in table.items() if isinstance(values, list) and key not in whole}
    if not 1 <= math.prod(map(len, varied.values())) <= most:
        raise InputError(f"its lists must make 1 to {most:,} cases")
    return [table | dict(zip(varied, values, strict=True)) for values in product(*varied.values())]


def policies(entries: list[str | dict[str, Any]]) -> list[str]:
    """Each as typed: `{name = "sms", degree = [1, 2]}` gives `sms:degree=1` and `sms:degree=2`."""
    return list(dict.fromkeys(typed for entry in entries for typed in _policies(entry)))


def _policies(entry: str | dict[str, Any]) -> Iterator[str]:
    if isinstance(entry, str):
        yield entry
        return
    for point in points(entry):
        if not isinstance(name := point.pop("name", None), str):
            raise InputError(f'{entry} has no name, such as name = "mine.py:Mine"')
        yield name + ("," if "=" in name.rpartition("+")[2] else ":") * bool(point) + as_typed(point)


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
