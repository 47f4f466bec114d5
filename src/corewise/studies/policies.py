"""Finding and building a prefetcher or a scheduler: by its name, or a user's in a file."""

import importlib.util
import inspect
import linecache
import pkgutil
import re
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from pydantic import PydanticUserError, create_model

from corewise.errors import ComponentError, InputError
from corewise.jit.declarations import methods_of, mistake_in
from corewise.settings import Settings, unknown, validated

Policy = TypeVar("Policy")

# Parameters of `__init__` that come from the run, and are not settings.
_SUPPLIED = ("seed", "topology")
_packaged_files: dict[str, Path] = {}


def policy_class(
    name: str, base: type[Policy], catalogue: Mapping[str, str], hooks: Sequence[str]
) -> type[Policy]:
    what, (file, _, class_name) = base.__name__.lower(), name.rpartition(":")
    if name in catalogue:
        kind: type[Policy] = pkgutil.resolve_name(catalogue[name])
        return kind
    if not file:
        if name.endswith(".py"):
            raise InputError(f"{name}: name the class too, as in {name}:My{base.__name__}")
        return checked_class(_from_package(name, base, catalogue), base, hooks)
    if not Path(file).is_file():
        raise InputError(f"{file}: no such file")
    with blamed_on(name):
        found = {
            key: value
            for key, value in vars(_module(Path(file).resolve())).items()
            if isinstance(value, type) and issubclass(value, base) and value is not base
        }
    if not found:
        raise InputError(f"{file}: defines no subclass of {base.__name__}")
    if class_name not in found:
        raise InputError(f"{file}: {unknown(f'{what} class', class_name, found)}")
    return checked_class(found[class_name], base, hooks)


def checked_class(kind: object, base: type[Policy], hooks: Sequence[str]) -> type[Policy]:
    if isinstance(kind, base):
        raise InputError(
            f"give the class {type(kind).__name__}, not an instance, since each run builds its own; "
            f"corewise.policy({type(kind).__name__}, KEY=VALUE) adds settings"
        )
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise InputError(f"{getattr(kind, '__name__', repr(kind))}: is not a subclass of {base.__name__}")
    chosen: type = kind
    for hook, method in methods_of(chosen).items():
        # A misspelt hook would never be called, and the run would look like a policy that does nothing.
        if hook.startswith("on_") and hook not in hooks:
            raise mistake_in(method, unknown("hook", hook, hooks))
    return kind


def installed(base: type) -> dict[str, EntryPoint]:
    """What other packages offer, in the groups `corewise.prefetchers` and `corewise.schedulers`."""
    return {each.name: each for each in entry_points(group=f"corewise.{base.__name__.lower()}s")}


def _from_package(name: str, base: type, catalogue: Mapping[str, str]) -> object:
    offered = installed(base)
    if name not in offered:
        raise InputError(unknown(base.__name__.lower(), name, [*catalogue, *offered]))
    try:
        kind = offered[name].load()
        _packaged_files[name] = Path(inspect.getfile(kind))
    except Exception as error:
        raise InputError(
            f"{name}: cannot load {offered[name].value}: {type(error).__name__}: {error}"
        ) from error
    return kind


def complete_settings(
    kind: type, given: dict[str, Any], typed: str, more: Mapping[str, tuple[Any, Any]]
) -> dict[str, Any]:
    """Each setting is declared once, as a parameter of `__init__`. `more` adds (type, default) pairs."""
    initialise = kind.__init__  # type: ignore[misc]
    types = get_type_hints(initialise, include_extras=True)
    defaults = {
        name: ... if parameter.default is parameter.empty else parameter.default
        for name, parameter in list(inspect.signature(initialise).parameters.items())[1:]
        if name not in _SUPPLIED and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }
    if clashes := defaults.keys() & {*more, "preset", "load", "frozen"}:
        raise InputError(
            f"{kind.__name__}: the setting {min(clashes)!r} is corewise's own; choose another name"
        )
    fields: dict[str, Any] = {
        name: (types.get(name, str if default is ... else type(default)), default)
        for name, default in defaults.items()
    }
    if given and not (fields or more):
        raise InputError(f"{typed}: has no settings")
    model = create_model(kind.__name__, __base__=Settings, **{**fields, **more})
    try:
        return validated(model, given, typed).model_dump()
    except PydanticUserError:
        raise InputError(
            f"{kind.__name__}: a setting is a number, a truth value or text, not an object"
        ) from None


def built(name: str, kind: type[Policy], settings: dict[str, Any], **supplied: object) -> Policy:
    """An instance, which gets each of `supplied` that its `__init__` names."""
    wanted = supplied.keys() & inspect.signature(kind.__init__).parameters
    try:
        with blamed_on(name):
            return kind(**settings, **{key: supplied[key] for key in wanted})
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


@contextmanager
def blamed_on(*names: str) -> Iterator[None]:
    """Turn an exception from a user's policy, while Python runs it, into its file and line."""
    files = {Path(name.rpartition(":")[0]).resolve() for name in names if ":" in name}
    files |= {_packaged_files[name] for name in names if name in _packaged_files}
    try:
        yield
    except InputError:
        raise
    except SyntaxError as error:
        raise ComponentError(
            error.filename or names[0], error.lineno or 1, f"SyntaxError: {error.msg}"
        ) from None
    except Exception as error:
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename) in files
        ]
        if not frames:
            raise
        cause = f"{type(error).__name__}: {error}"
        raise ComponentError(frames[-1].filename, frames[-1].lineno or 1, cause) from error


def key_values(text: str, typed: str) -> dict[str, Any]:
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


def _module(path: Path) -> Any:
    """A file that has been edited is run again, so a notebook never measures its old text."""
    return _executed(path, path.read_bytes())


@cache
def _executed(path: Path, source: bytes) -> Any:
    spec = importlib.util.spec_from_file_location(f"corewise_user_{path.stem}_{len(sys.modules)}", path)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    linecache.checkcache(str(path))
    # As when the file is run as a script, it can import its neighbours.
    sys.path.append(str(path.parent))
    # Python's own loader would trust bytecode from the same second.
    exec(compile(source, path, "exec"), vars(module))
    _check_neighbours(path, set())
    return module


def _check_neighbours(path: Path, seen: set[Path]) -> None:
    """Python keeps one module of each name, so two policies' folders cannot each have a helper.py."""
    for name in re.findall(r"^\s*(?:from|import)\s+(\w+)", path.read_text(errors="replace"), re.MULTILINE):
        neighbour, loaded = path.with_name(f"{name}.py"), getattr(sys.modules.get(name), "__file__", None)
        if loaded and neighbour.is_file() and neighbour not in seen:
            if not neighbour.samefile(loaded):
                raise InputError(f"{path}: would import {loaded} in place of {neighbour}; rename one of them")
            _check_neighbours(neighbour, seen | {neighbour})
