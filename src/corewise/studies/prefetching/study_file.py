"""A study of prefetchers: a plan written in a TOML file, or shipped under a name."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from corewise.errors import InputError
from corewise.machine.loading import DEFAULT_PRESET
from corewise.settings import Settings, read_settings, validated
from corewise.studies import grids
from corewise.studies.files import Count, Entries, Seed, study_path
from corewise.studies.policies.prefetchers import parse_choices
from corewise.studies.prefetching.machines import machines_of
from corewise.studies.prefetching.runner import Plan, distinct
from corewise.studies.prefetching.trace_sets import (
    EVERY_TRACE,
    cores_of,
    found,
    grouped,
    mixes_of,
    simpoints_of,
)
from corewise.studies.prefetching.window import WARM_UP_SHARE
from corewise.workloads.store import chosen, path_of, record_missing
from corewise.workloads.suite import WORKLOADS, groups_of


def _weight(value: object) -> object:
    if isinstance(value, dict):  # TOML reads the dots of a bare name as tables.
        raise ValueError("put the trace's name in quotes")
    return value


def _mixes(value: object) -> object:
    mixes = list(value.values()) if isinstance(value, dict) else value
    if not (isinstance(mixes, list) and all(isinstance(each, list) for each in mixes)):
        raise ValueError('expected a list of traces for each mix, such as [["a.cwt", "b.cwt"]]')
    return value


Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Weights = Annotated[dict[str, Annotated[float, Field(gt=0), BeforeValidator(_weight)]], Field(min_length=1)]


class Study(Settings):
    traces: Names = Field([])
    suite: Names = Field([])
    simpoints: dict[str, Weights] = Field({})
    mixes: Annotated[dict[str, list[str]] | list[list[str]], BeforeValidator(_mixes)] = Field([])
    groups: dict[Annotated[str, Field(min_length=1)], Annotated[list[str], Field(min_length=1)]] = Field({})
    prefetchers: Entries
    machine: Entries = Field([DEFAULT_PRESET])
    seeds: list[Seed] = Field([0], min_length=1)
    warmup: Count = None
    warmup_share: Annotated[float, Field(ge=0, le=0.99)] = float(WARM_UP_SHARE)
    instructions: Count = None


def load_study(name: str, traces: Sequence[Path] = (), announce: Callable[[str], None] = print) -> Plan:
    """Records what it lacks of the suite, unless `traces` replace its own. Its paths start at its file."""
    path = study_path(name)
    values = read_settings(path)
    if "machines" in values:
        if "machine" in values:
            raise InputError(f"{name}: give machine or machines, not both")
        values["machine"] = values.pop("machines")
    study = validated(Study, values, name)
    try:
        return _plan(study, path.parent, traces, announce).with_baseline()
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _plan(study: Study, folder: Path, others: Sequence[Path], announce: Callable[[str], None]) -> Plan:
    workloads = [] if others else chosen(study.suite)
    simpoints = {} if others else simpoints_of(study.simpoints, folder)
    suite_groups: dict[Path, list[str]] = {path_of(each): groups_of(each) for each in workloads}
    listed = others or [each for pattern in study.traces for each in found(pattern, folder, "traces")]
    typed = grids.policies(study.prefetchers)
    plan = Plan(
        # SimPoints come last, so that a file that is named twice keeps its weight.
        traces=distinct([*listed, *suite_groups, *simpoints]),
        prefetchers={title: parse_choices(each, folder=folder) for title, each in typed.items()},
        machine=machines_of(study.machine, folder),
        seeds=list(dict.fromkeys(study.seeds)),
        warmup=study.warmup,
        instructions=study.instructions,
        warmup_share=Fraction(str(study.warmup_share)),
        simpoints=simpoints,
        mixes={} if others else mixes_of(study.mixes, lambda entries: cores_of(entries, folder)),
    )
    if not (plan.traces or plan.mixes):
        raise InputError("it names no traces, and nothing of the suite")
    groups = grouped(study.groups, plan, folder, strict=not others)
    rest = [EVERY_TRACE] if (plan.mixes or any(groups.values())) and not workloads else []
    for trace in plan.traces:
        groups[trace] = list(dict.fromkeys(groups[trace] + suite_groups.get(trace, rest)))
    used = {*plan.traces, *chain(*plan.mixes.values())} - set(listed)
    in_mixes = [each for each in WORKLOADS.values() if path_of(each) in used and each not in workloads]
    record_missing(workloads + in_mixes, announce)
    return replace(plan, groups=groups)
