"""Finding and building a prefetcher or a scheduler: a shipped one by its name, or a user's in a file."""

import importlib.util
import inspect
import pkgutil
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from pydantic import create_model

from corewise.errors import ComponentError, InputError
from corewise.jit.declarations import methods_of, mistake_in
from corewise.settings import Settings, unknown, validated

Policy = TypeVar("Policy")

# Parameters of `__init__` that come from the run, and are not settings.
_SUPPLIED = ("seed", "topology")


def policy_class(
    name: str, base: type[Policy], catalogue: Mapping[str, str], hooks: Sequence[str]
) -> type[Policy]:
    what, (file, _, class_name) = base.__name__.lower(), name.rpartition(":")
    if not file:
        if name.endswith(".py"):
            raise InputError(f"{name}: name the class too, as in {name}:My{base.__name__}")
        if name not in catalogue:
            raise InputError(unknown(what, name, catalogue))
        kind: type[Policy] = pkgutil.resolve_name(catalogue[name])
        return kind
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
    chosen: type = found[class_name]
    for hook, method in methods_of(chosen).items():
        # A misspelt hook would never be called, and the run would look like a policy that does nothing.
        if hook.startswith("on_") and hook not in hooks:
            raise mistake_in(method, unknown("hook", hook, hooks))
    return found[class_name]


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
    if clashes := defaults.keys() & {*more, "preset"}:
        raise InputError(
            f"{kind.__name__}: the setting {min(clashes)!r} is the machine's; choose another name"
        )
    fields: dict[str, Any] = {
        name: (types.get(name, str if default is ... else type(default)), default)
        for name, default in defaults.items()
    }
    if given and not (fields or more):
        raise InputError(f"{typed}: has no settings")
    model = create_model(kind.__name__, __base__=Settings, **{**fields, **more})
    return validated(model, given, typed).model_dump()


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


@cache
def _module(path: Path) -> Any:
    spec = importlib.util.spec_from_file_location(f"corewise_user_{path.stem}_{len(sys.modules)}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    # As when the file is run as a script, it can import its neighbours.
    sys.path.append(str(path.parent))
    spec.loader.exec_module(module)
    return module
