"""What callers pass, checked as the command line checks what is typed."""

import operator
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from corewise.errors import InputError
from corewise.settings import MOST_SEED, parse_count

File = str | os.PathLike[str]
Count = int | float | str | None
Seeds = int | Iterable[int]


def several(given: Any, what: str) -> list[Any]:
    """One item, or any nesting of them, as a flat list."""

    def flat(item: Any) -> list[Any]:
        is_many = isinstance(item, Iterable) and not isinstance(item, str | bytes | dict | type)
        return [each for inner in item for each in flat(inner)] if is_many else [item]

    if not (items := flat(given)):
        raise InputError(f"no {what} is given")
    return items


def path_of(given: File) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"expected the name of one file, not {given!r}")
    return Path(os.path.expanduser(given))


def paths_of(given: File | Iterable[File]) -> list[Path]:
    return [path_of(each) for each in several(given, "trace")]


def count_of(given: Count, name: str) -> int | None:
    try:
        return None if given is None else parse_count(given)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def seed_of(given: int) -> int:
    if not (hasattr(given, "__index__") and 0 <= given <= MOST_SEED):
        raise InputError(f"a seed is a whole number from 0 to {MOST_SEED:,}, not {given!r}")
    return operator.index(given)


def workers_of(given: int | None) -> int | None:
    if given is not None and not (hasattr(given, "__index__") and given >= 1):
        raise InputError(f"workers is a whole number of at least 1, not {given!r}")
    return given


def seeds_of(given: Seeds) -> list[int]:
    return list(dict.fromkeys(map(seed_of, several(given, "seed"))))
