"""A study: a plan written in a TOML file, or shipped under a name."""

import glob
from collections.abc import Callable, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from corewise.errors import InputError
from corewise.machine.loading import DEFAULT_PRESET, PRESETS, load_machine
from corewise.settings import MOST_SEED, Settings, parse_count, read_settings, unknown, validated
from corewise.studies.choices import parse_choices
from corewise.studies.runner import WARM_UP_SHARE, Plan
from corewise.workloads.store import chosen, path_of, record_missing
from corewise.workloads.suite import groups_of

NAMED = {path.stem: path for path in sorted(Path(__file__).with_name("named").glob("*.toml"))}

Count = Annotated[int | None, BeforeValidator(parse_count)]
Seed = Annotated[int, Field(ge=0, le=MOST_SEED)]


class Study(Settings):
    traces: list[str] = Field([])
    suite: list[str] = Field([])
    prefetchers: Annotated[list[str], Field(min_length=1)]
    machine: str = DEFAULT_PRESET
    seeds: list[Seed] = Field([0], min_length=1)
    warmup: Count = None
    warmup_share: Annotated[float, Field(ge=0, le=0.99)] = float(WARM_UP_SHARE)
    instructions: Count = None


def load_study(name: str, traces: Sequence[Path] = (), announce: Callable[[str], None] = print) -> Plan:
    """Records what it lacks of the suite, unless `traces` replace its own. Its paths start at its file."""
    path = NAMED.get(name, Path(name))
    if not path.exists() and not path.suffix:
        raise InputError(unknown("study", name, NAMED))
    study, folder = validated(Study, read_settings(path), name), path.parent
    try:
        workloads = [] if traces else chosen(study.suite)
        plan = Plan(
            traces=traces
            or [
                *map(path_of, workloads),
                *(each for typed in study.traces for each in _matches(typed, folder)),
            ],
            prefetchers={typed: parse_choices(typed, folder=folder) for typed in study.prefetchers},
            machine=load_machine(study.machine if study.machine in PRESETS else str(folder / study.machine)),
            seeds=list(dict.fromkeys(study.seeds)),
            warmup=study.warmup,
            instructions=study.instructions,
            warmup_share=Fraction(str(study.warmup_share)),
            groups={path_of(workload): groups_of(workload) for workload in workloads},
        )
        if not plan.traces:
            raise InputError("it names no traces, and nothing of the suite")
        record_missing(workloads, announce)
        return plan.with_baseline()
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
