"""A study's machines: presets or files, with changes that may be swept."""

from collections import Counter
from pathlib import Path
from typing import Any

from corewise.errors import InputError
from corewise.machine.config import MachineConfig
from corewise.machine.loading import DEFAULT_PRESET, PRESETS, LoadedMachine, load_machine
from corewise.settings import validated
from corewise.studies.grids import as_typed, flattened, points

MOST_MACHINES = 1000


def machines_of(entries: list[str | dict[str, Any]], folder: Path) -> list[LoadedMachine]:
    tables = [{"base": entry} if isinstance(entry, str) else flattened(entry) for entry in entries]
    machines = [machine for table in tables for machine in _swept(table, folder)]
    for name, count in Counter(machine.name for machine in machines).items():
        if count > 1:
            raise InputError(f"machines: {name!r} is given twice")
    return machines


def _swept(table: dict[str, Any], folder: Path) -> list[LoadedMachine]:
    """A machine is called by its `name` and what is swept, or else by its base and all its changes."""
    machines, name = [], table.pop("name", None)
    for changes in points(table, MOST_MACHINES, whole=("paging.walk_caches",)):
        swept = {key: value for key, value in changes.items() if value is not table[key]}
        base = str(changes.pop("base", DEFAULT_PRESET))
        title = ":".join(filter(None, [str(name), as_typed(swept)] if name else [base, as_typed(changes)]))
        values = load_machine(base if base in PRESETS else str(folder / base)).config.model_dump()
        for key, value in changes.items():
            _set(values, key.split("."), value)
        machines.append(LoadedMachine(title, validated(MachineConfig, values, f"machine {title}"), {}))
    return machines


def _set(values: dict[str, Any], keys: list[str], value: object) -> None:
    for key in keys[:-1]:
        if not isinstance(values.get(key), dict):
            values[key] = {}
        values = values[key]
    values[keys[-1]] = value
