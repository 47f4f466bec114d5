"""A policy's settings: as typed, checked against its `__init__`, and passed to it."""

import inspect
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from enum import Enum
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from pydantic import BeforeValidator, PydanticUserError, create_model
from pydantic_core import to_jsonable_python

from corewise.errors import InputError
from corewise.jit.declarations import mistake_in
from corewise.settings import Settings, validated
from corewise.studies.policies.user_files import blamed_on

# Parameters of `__init__` that come from the run, and are not settings.
_SUPPLIED = ("seed", "topology")


class _Typed(str):
    """A value from a line of text, which may stand for a number. A string from Python does not."""


def _as_written(value: object) -> object:
    if not isinstance(value, _Typed):
        return value
    for number in int, float:
        with suppress(ValueError):
            return number(value)
    return {"true": True, "false": False}.get(value.lower(), str(value))


# For a parameter whose type neither an annotation nor a default gives.
_UNTYPED = Annotated[Any, BeforeValidator(_as_written)]


def _as_option(value: object, kind: object) -> object:
    """Pydantic reads text as a number, but not where the number is one of an enum's or a `Literal`'s."""
    options = get_args(kind) if get_origin(kind) is Literal else ()
    if isinstance(kind, type) and issubclass(kind, Enum):
        options = tuple(member.value for member in kind)
    return {str(each): each for each in options}.get(value, value) if isinstance(value, _Typed) else value


def key_values(text: str, typed: str) -> dict[str, Any]:
    given = {}
    for item in filter(str.strip, text.split(",")):
        key, equals, value = (part.strip() for part in item.partition("="))
        key = key.replace("-", "_")
        if not equals or key in given:
            raise InputError(
                f"{typed}: {key!r} is given twice" if equals else f"{typed}: {key!r} has no =VALUE"
            )
        given[key] = _Typed(value)
    return given


def with_files_from(folder: Path, given: dict[str, Any]) -> dict[str, Any]:
    """A setting that looks like a path, and names something in a study's folder, means that."""
    found = {}
    for key, value in given.items():
        is_path = isinstance(value, str) and key != "load" and ("." in value or "/" in value)
        if is_path and folder != Path() and os.path.exists(folder / value):  # noqa: PTH110  (it never raises)
            found[key] = str(folder / value)
    return given | found


def complete_settings(
    kind: type, given: dict[str, Any], typed: str, more: Mapping[str, tuple[Any, Any]]
) -> dict[str, Any]:
    """Each setting is declared once, as a parameter of `__init__`. `more` adds (type, default) pairs."""
    initialise = kind.__init__  # type: ignore[misc]
    try:
        types = get_type_hints(initialise, include_extras=True)
    except (NameError, AttributeError, SyntaxError, TypeError) as error:
        raise mistake_in(initialise, f"an annotation of __init__ cannot be read: {error}") from None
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
        name: (types.get(name, _UNTYPED if default is ... or default is None else type(default)), default)
        for name, default in defaults.items()
    }
    if given and not (fields or more):
        raise InputError(f"{typed}: has no settings")
    given = given | {name: _as_option(given[name], fields[name][0]) for name in given.keys() & fields}
    model = create_model(kind.__name__, __base__=Settings, **{**fields, **more})
    try:
        return validated(model, given, typed).model_dump()
    except PydanticUserError:
        raise InputError(
            f"{kind.__name__}: a setting is a number, a truth value or text, not an object"
        ) from None


def as_json(value: object) -> Any:
    """As it is recorded: a path or an infinity as text, an enum as its value."""
    text = json.dumps(value, default=partial(to_jsonable_python, fallback=str))
    return json.loads(text, parse_constant=str)


def built[Policy](name: str, kind: type[Policy], settings: dict[str, Any], **supplied: object) -> Policy:
    """An instance, which gets each of `supplied` that its `__init__` names."""
    wanted = supplied.keys() & inspect.signature(kind.__init__).parameters
    try:
        with blamed_on(name):
            return kind(**settings, **{key: supplied[key] for key in wanted})
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
