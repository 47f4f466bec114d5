"""A study of schedulers: a plan written in a TOML file, or shipped under a name."""

from typing import Any

from pydantic import Field

from corewise.errors import InputError
from corewise.settings import Settings, read_settings, validated
from corewise.studies import grids
from corewise.studies.files import Entries, Seed, study_path
from corewise.studies.policies.schedulers import parse_scheduler
from corewise.studies.scheduling.cases import Case
from corewise.studies.scheduling.runner import ThermalPlan

MOST_CASES = 200


class ThermalStudy(Settings):
    schedulers: Entries
    seeds: list[Seed] = Field(list(range(10)), min_length=1)
    scenarios: list[dict[str, Any]] = Field([{}], min_length=1, max_length=MOST_CASES)


def is_thermal_study(name: str) -> bool:
    path = study_path(name)
    return path.is_file() and bool({"schedulers", "scenarios"} & read_settings(path).keys())


def load_thermal_study(name: str) -> ThermalPlan:
    """Paths in a study are relative to its file."""
    path = study_path(name)
    study = validated(ThermalStudy, read_settings(path), name)
    try:
        cases = [case for number, each in enumerate(study.scenarios, 1) for case in _cases(each, number)]
        typed = grids.policies(study.schedulers)
        schedulers = {title: parse_scheduler(each, path.parent) for title, each in typed.items()}
        return ThermalPlan(cases, schedulers, study.seeds, path.parent)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _cases(scenario: dict[str, Any], number: int) -> list[Case]:
    """Unless the scenario is named, each of its cases gets its own table."""
    try:
        return [validated(Case, point, "") for point in grids.points(scenario, MOST_CASES, whole=("traces",))]
    except InputError as error:
        raise InputError(f"scenario {number}: {error}") from None
