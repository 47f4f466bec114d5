"""What the two kinds of study file share, and the studies and traces that come with corewise."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from corewise.errors import InputError
from corewise.settings import MOST_SEED, parse_count, unknown

NAMED = {path.stem: path for path in sorted(Path(__file__).with_name("named").glob("*.toml"))}
DEMO_TRACES = Path(__file__).with_name("traces")


def study_path(name: str) -> Path:
    path = NAMED.get(name, Path(name))
    if not path.exists() and not path.suffix:
        raise InputError(unknown("study", name, NAMED))
    return path


def _entries(value: object) -> object:
    entries = value if isinstance(value, list) else [value]
    for entry in entries:
        if not isinstance(entry, str | dict):
            raise ValueError(f"expected a name or a table, not {entry!r}")
    return entries


Count = Annotated[int | None, BeforeValidator(parse_count)]
Seed = Annotated[int, Field(ge=0, le=MOST_SEED)]
Entries = Annotated[list[str | dict[str, Any]], Field(min_length=1), BeforeValidator(_entries)]
