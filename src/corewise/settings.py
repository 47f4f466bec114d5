"""What users type and write: counts, settings files, and errors that name the key at fault."""

import difflib
import os
import re
import tomllib
from collections.abc import Callable, Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from corewise.errors import InputError

MOST_COUNT = 10**13
MOST_SEED = 2**32 - 1
MOST_FILE_BYTES = 1 << 20
_MULTIPLIERS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "b": 10**9}


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _no_truth_as_number(cls, value: object, info: ValidationInfo) -> object:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation in (
            int,
            float,
            int | None,
        ):
            raise ValueError(f"expected a number, not {str(value).lower()}")
        return value


def parse_count(typed: object) -> int:
    """A whole number written as 2000000, 2_000_000, 2M or 2e6."""
    found = re.fullmatch(r"(\d[\d_]*\.?\d*(?:e\+?\d{1,2})?) ?([kmgb]?)", str(typed).strip().lower())
    count = Decimal(found[1]) * _MULTIPLIERS[found[2]] if found else None
    if count is None or count != int(count):
        raise ValueError(f"{typed!r} is not a count, such as 2000000, 2M or 2e6")
    if count > MOST_COUNT:
        raise ValueError(f"{typed!r} is past the limit of {MOST_COUNT:,}")
    return int(count)


def read_settings(path: Path, parse: Callable[[str], Any] = tomllib.loads) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MOST_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if len(text) > MOST_FILE_BYTES:
        raise InputError(f"{path}: a settings file is at most {MOST_FILE_BYTES:,} bytes")
    try:
        content = parse(text)
    except (ValueError, RecursionError) as error:
        place = re.search(r"line (\d+)", str(error))
        quoted = text.split("\n")[int(place[1]) - 1][:80] if place else ""
        raise InputError(f"{path}: {error}" + f": {quoted}" * bool(quoted)) from None
    if not (content and isinstance(content, dict)):
        raise InputError(f"{path}: expected keys and values, and found none")
    return content


def validated[Model: BaseModel](model: type[Model], values: dict[str, Any], source: object) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as failure:
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
        place = ".".join(map(str, error["loc"]))
        if error["type"] == "extra_forbidden":
            cause = unknown("key", str(error["loc"][-1]), _keys_at(model, error["loc"][:-1]))
        elif error["type"] in ("value_error", "missing"):
            cause = error["msg"].removeprefix("Value error, ")
        else:
            cause = f"{error['msg']}, not {error['input']!r}"
        raise InputError(": ".join(filter(None, [str(source), place, cause]))) from None


def paths_as_text(values: dict[str, Any]) -> dict[str, Any]:
    """Settings name files in text, as a settings file does, and Python may pass a `Path`."""
    return {key: os.fspath(each) if isinstance(each, os.PathLike) else each for key, each in values.items()}


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """A message for a name that is not among `known`."""
    names = list(known)
    close = difflib.get_close_matches(name.lower(), names, n=1)
    advice = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(names)}"
    return f"unknown {what} {name!r}; {advice}"


def _keys_at(model: Any, place: Iterable[int | str]) -> list[str]:
    for key in place:
        if isinstance(key, str):
            kind = model.model_fields[key].annotation
            model = getattr(kind, "__args__", (kind,))[0]
    return list(model.model_fields)
