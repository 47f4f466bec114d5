"""A study: a plan written in a TOML file, or shipped under a name."""

import glob
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from corewise.errors import InputError
from corewise.machine.loading import DEFAULT_PRESET, PRESETS, load_machine
from corewise.settings import MOST_SEED, Settings, parse_count, read_settings, unknown, validated
from corewise.studies.choices import parse_choices
from corewise.studies.runner import Plan

NAMED = {path.stem: path for path in sorted(Path(__file__).with_name("named").glob("*.toml"))}

Count = Annotated[int | None, BeforeValidator(parse_count)]
Seed = Annotated[int, Field(ge=0, le=MOST_SEED)]


class Study(Settings):
    traces: Annotated[list[str], Field(min_length=1)]
    prefetchers: Annotated[list[str], Field(min_length=1)]
    machine: str = DEFAULT_PRESET
    seeds: list[Seed] = Field([0], min_length=1)
    warmup: Count = None
    instructions: Count = None


def load_study(name: str) -> Plan:
    """Paths in a study are relative to its file."""
    path = NAMED.get(name, Path(name))
    if not path.exists() and not path.suffix:
        raise InputError(unknown("study", name, NAMED))
    study, folder = validated(Study, read_settings(path), name), path.parent
    try:
        return Plan(
            traces=[trace for pattern in study.traces for trace in _matches(pattern, folder)],
            prefetchers={typed: parse_choices(typed, folder=folder) for typed in study.prefetchers},
            machine=load_machine(study.machine if study.machine in PRESETS else str(folder / study.machine)),
            seeds=list(dict.fromkeys(study.seeds)),
            warmup=study.warmup,
            instructions=study.instructions,
        ).with_baseline()
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _matches(pattern: str, folder: Path) -> list[Path]:
    written = Path(pattern).expanduser()
    if (folder / written).exists():
        return [folder / written]
    # Path.glob refuses absolute patterns.
    found = sorted(glob.glob(str(written), root_dir=folder, recursive=True))  # noqa: PTH207
    if not found:
        raise InputError(f"traces: nothing matches {pattern!r}")
    return [folder / name for name in found]
