"""A machine's settings from a preset, a TOML file or a ChampSim JSON configuration."""

import json
import os
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from corewise.errors import InputError
from corewise.machine import champsim_json
from corewise.machine.config import LevelName, MachineConfig
from corewise.settings import read_settings, unknown, validated

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}
DEFAULT_PRESET = "champsim"


class LoadedMachine(NamedTuple):
    """`prefetchers` are those that a ChampSim configuration names.

    At its `virtual_levels`, `virtual_prefetch` is true. False is what ChampSim's sample says, so it is no
    reason to take virtual addresses from a prefetcher that the file does not name.
    """

    name: str
    config: MachineConfig
    prefetchers: dict[LevelName, str]
    virtual_levels: set[LevelName]


def load_machine(name: str = DEFAULT_PRESET) -> LoadedMachine:
    path = PRESETS.get(name, Path(os.path.expanduser(name)))
    prefetchers: dict[LevelName, str] = {}
    virtual_levels: set[LevelName] = set()
    if not path.exists() and not path.suffix:
        raise InputError(unknown("machine", name, PRESETS))
    if path.suffix.lower() == ".json":
        values, prefetchers, virtual_levels = champsim_json.translated(
            read_settings(path, _parse_json), name, load_machine().config
        )
    else:
        values = read_settings(path)
    config = validated(MachineConfig, _with_base(values, path), name)
    return LoadedMachine(name, config, prefetchers, virtual_levels)


def _parse_json(text: str) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                raise ValueError(f"{key!r} is given twice")
        return dict(pairs)

    return json.loads(text, object_pairs_hook=without_repeats)


def _with_base(values: dict[str, Any], path: Path) -> dict[str, Any]:
    if path == PRESETS[DEFAULT_PRESET]:
        return values
    base = str(values.pop("base", DEFAULT_PRESET))
    if base not in PRESETS:
        raise InputError(f"{path}: base: {unknown('preset', base, PRESETS)}")
    return dict(_merged(_with_base(read_settings(PRESETS[base]), PRESETS[base]), values))


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}
