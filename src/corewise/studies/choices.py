"""A prefetcher as typed, such as `sms@l2:region_bits=4` or `mine.py:Mine`, turned into one that can run."""

import dataclasses
import importlib.util
import inspect
import pkgutil
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, get_type_hints

from pydantic import create_model

from corewise.errors import ComponentError, InputError
from corewise.jit.declarations import methods_of, mistake_in
from corewise.machine.config import LEVELS, LevelName
from corewise.machine.machine import Installed
from corewise.machine.prefetcher import HOOKS, Placement, Prefetcher
from corewise.prefetchers import CATALOGUE
from corewise.settings import Settings, unknown, validated

NO_PREFETCHER = "none"
_PLACEMENT_KEYS = [field.name for field in dataclasses.fields(Placement)]
_CHOICE = re.compile(
    r"(?P<name>.+?\.py:\w+|[^:@]*)(?:@(?P<level>[^:]*))?(?::(?P<settings>[^@]*))?(?:@(?P<last>.*))?"
)
# A plus sign joins two prefetchers, unless it is in a number or in the name of a folder such as c++.
_JOIN = re.compile(r"(?<![+=])\+(?![\d+/])")


@dataclasses.dataclass(frozen=True)
class Choice:
    """`settings` is complete: it has every parameter and the placement, defaults included."""

    name: str
    kind: type[Prefetcher]
    settings: dict[str, Any]

    @property
    def placement(self) -> Placement:
        return Placement(**{key: self.settings[key] for key in _PLACEMENT_KEYS})

    def install(self, seed: int) -> Installed:
        arguments = {key: value for key, value in self.settings.items() if key not in _PLACEMENT_KEYS}
        if "seed" in inspect.signature(self.kind.__init__).parameters:
            arguments["seed"] = seed
        try:
            with blamed_on(self.name):
                return Installed(self.name, self.kind(**arguments), self.placement)
        except ValueError as error:
            raise InputError(f"{self.name}: {error}") from None


def parse_choices(typed: str, level: LevelName | None = None, folder: Path = Path()) -> list[Choice]:
    """`level` is where the prefetchers must go, if that is already said. Files are found from `folder`."""
    if typed.strip() in (NO_PREFETCHER, "no"):
        return []
    return [_choice(part.strip(), level, folder) for part in _JOIN.split(typed)]


def prefetcher_class(name: str) -> type[Prefetcher]:
    file, _, class_name = name.rpartition(":")
    if not file:
        if name.endswith(".py"):
            raise InputError(f"{name}: name the class too, as in {name}:MyPrefetcher")
        if name not in CATALOGUE:
            raise InputError(unknown("prefetcher", name, CATALOGUE))
        kind: type[Prefetcher] = pkgutil.resolve_name(CATALOGUE[name])
        return kind
    if not Path(file).is_file():
        raise InputError(f"{file}: no such file")
    with blamed_on(name):
        found = {
            key: value
            for key, value in vars(_module(Path(file).resolve())).items()
            if isinstance(value, type) and issubclass(value, Prefetcher) and value is not Prefetcher
        }
    if not found:
        raise InputError(f"{file}: defines no subclass of Prefetcher")
    if class_name not in found:
        raise InputError(f"{file}: {unknown('prefetcher class', class_name, found)}")
    chosen: type = found[class_name]
    for hook, method in methods_of(chosen).items():
        # A misspelt hook would never be called, and the run would look like a prefetcher that does nothing.
        if hook.startswith("on_") and hook not in HOOKS:
            raise mistake_in(method, unknown("hook", hook, HOOKS))
    return found[class_name]


def _settings_model(kind: type[Prefetcher]) -> type[Settings]:
    """Each setting is declared once, as a parameter of `__init__`; the placement adds four."""
    types = get_type_hints(Placement) | get_type_hints(kind.__init__, include_extras=True)
    defaults = {
        name: ... if parameter.default is parameter.empty else parameter.default
        for name, parameter in list(inspect.signature(kind.__init__).parameters.items())[1:]
        if name != "seed" and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }
    if clashes := defaults.keys() & {*_PLACEMENT_KEYS, "preset"}:
        raise InputError(
            f"{kind.__name__}: the setting {min(clashes)!r} is the machine's; choose another name"
        )
    fields: dict[str, Any] = {
        name: (types.get(name, str if default is ... else type(default)), default)
        for name, default in (defaults | dataclasses.asdict(kind.placement)).items()
    }
    return create_model(kind.__name__, __base__=Settings, **fields)


@contextmanager
def blamed_on(*names: str) -> Iterator[None]:
    """Turn an exception from a user's prefetcher, while Python runs it, into its file and line."""
    files = {Path(name.rpartition(":")[0]).resolve() for name in names if name not in CATALOGUE}
    try:
        yield
    except InputError:
        raise
    except SyntaxError as error:
        raise ComponentError(str(error.filename), error.lineno or 1, f"SyntaxError: {error.msg}") from None
    except Exception as error:
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename) in files
        ]
        if not frames:
            raise
        cause = f"{type(error).__name__}: {error}"
        raise ComponentError(frames[-1].filename, frames[-1].lineno or 1, cause) from None


def _choice(typed: str, level: LevelName | None, folder: Path) -> Choice:
    found = _CHOICE.fullmatch(typed)
    if not found:
        raise InputError(f"{typed!r}: expected NAME, NAME:KEY=VALUE,KEY=VALUE or FILE.py:CLASS")
    name, given = found["name"].strip(), _key_values(found["settings"] or "", typed)
    name = str(folder / name) if ".py:" in name else name
    kind = prefetcher_class(name)
    levels = {
        each.strip().lower() for each in (found["level"], found["last"], given.get("level"), level) if each
    }
    if len(levels) > 1:
        raise InputError(f"{typed}: placed at both {' and '.join(sorted(levels))}")
    if levels:
        given["level"] = levels.pop()
        if given["level"] not in LEVELS:
            raise InputError(f"{typed}: {unknown('level', given['level'], LEVELS)}")
    if (preset := given.pop("preset", None)) is not None:
        if preset not in kind.presets:
            raise InputError(
                f"{typed}: {unknown('preset', preset, kind.presets) if kind.presets else 'has no presets'}"
            )
        given = kind.presets[preset] | given
    return Choice(name, kind, validated(_settings_model(kind), given, typed).model_dump())


def _key_values(text: str, typed: str) -> dict[str, Any]:
    given = {}
    for item in filter(str.strip, text.split(",")):
        key, equals, value = (part.strip() for part in item.partition("="))
        key = key.replace("-", "_")
        if not equals or key in given:
            raise InputError(
                f"{typed}: {key!r} is given twice" if equals else f"{typed}: {key!r} has no =VALUE"
            )
        given[key] = value
    return given


@cache
def _module(path: Path) -> Any:
    spec = importlib.util.spec_from_file_location(f"corewise_user_{path.stem}_{len(sys.modules)}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # As when the file is run as a script, it can import its neighbours.
    sys.path.append(str(path.parent))
    spec.loader.exec_module(module)
    return module
