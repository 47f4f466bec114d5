"""The settings that differ between runs, as columns of a spreadsheet and as the axes of figures."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from corewise.machine.measurement import Result
from corewise.studies.grids import as_typed, flattened

Setup = tuple[str, str]  # A prefetcher as typed, and a machine's name.
Settings = dict[str, Any]


def setup_of(run: Result) -> Setup:
    return run["prefetcher"], run["machine"]


def swept_settings(runs: list[Result]) -> dict[Setup, Settings]:
    """Those that differ between machines, and between uses of one prefetcher."""
    examples = {setup_of(run): run for run in runs}
    machines = {run["machine"]: run["settings"]["machine"] for run in examples.values()}
    of_machine = _differing(
        {name: flattened({"machine": each | {"name": ""}}) for name, each in machines.items()}
    )
    families: dict[str, dict[Setup, Settings]] = defaultdict(dict)
    for setup, run in examples.items():
        families[_family(run)][setup] = _prefetcher_settings(run)
    of_prefetcher = {key: each for family in families.values() for key, each in _differing(family).items()}
    return {(name, machine): of_prefetcher[name, machine] | of_machine[machine] for name, machine in examples}


def lines_of(runs: list[Result]) -> dict[str, dict[str, dict[float, Setup]]]:
    """For each swept number: the lines along which nothing else changes, by label, and their points."""
    family = {setup_of(run): _family(run) for run in runs if run["settings"]["prefetchers"]}
    lines: dict[str, dict[str, dict[float, Setup]]] = defaultdict(lambda: defaultdict(dict))
    others: dict[str, tuple[str, Settings]] = {}
    for setup, settings in swept_settings(runs).items():
        for key, value in settings.items():
            if setup in family and type(value) in (int, float):
                rest = family[setup], {name: each for name, each in settings.items() if name != key}
                others[repr(rest)] = rest
                lines[key][repr(rest)][value] = setup
    sweeps = {}
    for key, found in lines.items():
        if kept := [line for line, points in found.items() if len(points) > 1]:
            labels = _labels({line: others[line] for line in kept})
            sweeps[key] = {labels[line]: dict(sorted(found[line].items())) for line in kept}
    return sweeps


def _labels(lines: dict[str, tuple[str, Settings]]) -> dict[str, str]:
    """Each names only the settings that tell it from the other lines of its prefetcher."""
    labels = {}
    for name in {name for name, _ in lines.values()}:
        for line, settings in _differing(
            {line: rest for line, (each, rest) in lines.items() if each == name}
        ).items():
            typed = as_typed({key.partition(".")[2]: _short(value) for key, value in settings.items()})
            labels[line] = ":".join(filter(None, [name, typed]))
    return labels


def _short(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _family(run: Result) -> str:
    """Its prefetcher's name without the settings."""
    return re.sub(r"[:,]\s*[\w-]+\s*=[^,@+]*", "", run["prefetcher"])


def _prefetcher_settings(run: Result) -> Settings:
    return {
        f"prefetcher{number if number > 1 else ''}.{key}": value
        for number, settings in enumerate(run["settings"]["prefetchers"], 1)
        for key, value in settings.items()
    }


def _differing[Key](tables: dict[Key, Settings]) -> dict[Key, Settings]:
    keys: Iterable[str] = dict.fromkeys(key for table in tables.values() for key in table)
    keys = [key for key in keys if len({repr(table.get(key)) for table in tables.values()}) > 1]
    return {name: {key: table[key] for key in keys if key in table} for name, table in tables.items()}
