"""A study's machines: presets or files, with changes that may be swept."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

from corewise.errors import InputError
from corewise.machine.config import MachineConfig
from corewise.machine.loading import DEFAULT_PRESET, PRESETS, LoadedMachine, load_machine
from corewise.settings import validated
from corewise.studies.grids import as_typed, flattened, labelled, points

MOST_MACHINES = 1000


def machines_of(entries: list[str | dict[str, Any]], folder: Path) -> list[LoadedMachine]:
    tables = [{"base": entry} if isinstance(entry, str) else flattened(entry) for entry in entries]
    machines = [machine for table in tables for machine in _swept(table, folder)]
    for name, count in Counter(machine.name for machine in machines).items():
        if count > 1:
            raise InputError(f"machines: {name!r} is given twice")
    return machines


def _swept(table: dict[str, Any], folder: Path) -> list[LoadedMachine]:
    """A machine is called by its `label` and what is swept, or else by its base and all its changes."""
    machines, label = [], str(table.pop("label", ""))
    for point in points(table, MOST_MACHINES, whole=("paging.walk_caches",)):
        changes = dict(point)
        base = str(changes.pop("base", DEFAULT_PRESET))
        title = labelled(label, point, table) if label else ":".join(filter(None, [base, as_typed(changes)]))
        is_name = base in PRESETS or not (Path(base).suffix or (folder / base).exists())
        loaded = load_machine(base if is_name else str(folder / os.path.expanduser(base)))
        values = loaded.config.model_dump()
        for key, value in changes.items():
            _set(values, key.split("."), value)
        config = validated(MachineConfig, values, f"machine {title}")
        machines.append(LoadedMachine(title, config, {}, loaded.virtual_levels))
    return machines


def _set(values: dict[str, Any], keys: list[str], value: object) -> None:
    for key in keys[:-1]:
        if not isinstance(values.get(key), dict):
            values[key] = {}
        values = values[key]
    values[keys[-1]] = value
