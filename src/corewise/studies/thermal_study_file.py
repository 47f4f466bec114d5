"""A study of schedulers: a plan written in a TOML file, or shipped under a name."""

import math
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from corewise.errors import InputError
from corewise.settings import Settings, read_settings, validated
from corewise.studies.study_file import NAMED, Seed
from corewise.studies.thermal_cases import Case
from corewise.studies.thermal_runner import ThermalPlan

MOST_CASES = 200


class ThermalStudy(Settings):
    schedulers: Annotated[list[str], Field(min_length=1)]
    seeds: list[Seed] = Field(list(range(10)), min_length=1)
    scenarios: list[dict[str, Any]] = Field([{}], min_length=1, max_length=MOST_CASES)


def is_thermal_study(name: str) -> bool:
    path = NAMED.get(name, Path(name))
    return path.is_file() and bool({"schedulers", "scenarios"} & read_settings(path).keys())


def load_thermal_study(name: str) -> ThermalPlan:
    """Paths in a study are relative to its file."""
    path = NAMED.get(name, Path(name))
    study = validated(ThermalStudy, read_settings(path), name)
    cases = [
        case
        for number, scenario in enumerate(study.scenarios, 1)
        for case in _cases(scenario, f"{name}: scenario {number}")
    ]
    return ThermalPlan(cases, study.schedulers, study.seeds, path.parent)


def _cases(scenario: dict[str, Any], place: str) -> list[Case]:
    """A list of values stands for each of them. Unless the scenario is named, each gets its own table."""
    varied = {key: values for key, values in scenario.items() if isinstance(values, list) and key != "traces"}
    if not 1 <= math.prod(map(len, varied.values())) <= MOST_CASES:
        raise InputError(f"{place}: its lists must make 1 to {MOST_CASES} cases")
    return [
        validated(Case, scenario | dict(zip(varied, values, strict=True)), place)
        for values in product(*varied.values())
    ]
