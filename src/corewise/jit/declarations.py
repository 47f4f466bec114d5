"""What annotations and decorators declare: the layout of a class and the signature of a function."""

import inspect
import typing
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Annotated, Any, ClassVar, NamedTuple

from corewise.errors import ComponentError
from corewise.jit.arrays import Array, Ring

SCALARS = (int, float, bool)


class Field(NamedTuple):
    slot: int
    kind: type


def interface[Class: type](cls: Class) -> Class:
    """Mark a base class whose methods are called through a table, so callers compile only once."""
    cls._interface = True  # type: ignore[attr-defined]
    return cls


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Always compile this function into its callers."""
    vars(function)["_inlining"] = "alwaysinline"
    return function


def out_of_line[Function: Callable[..., Any]](function: Function) -> Function:
    """Keep a rare path out of its callers, whose loops then stay small."""
    vars(function)["_inlining"] = "noinline"
    return function


def is_interface(kind: object) -> bool:
    return isinstance(kind, type) and "_interface" in vars(kind)


def is_component(kind: object) -> bool:
    return isinstance(kind, type) and "_layout" in vars(kind)


def is_array(kind: object) -> bool:
    return isinstance(kind, type) and issubclass(kind, Array) and hasattr(kind, "dtype")


def layout_of(cls: type) -> dict[str, Field]:
    layout: dict[str, Field] = vars(cls).get("_layout", {})
    return layout


def slots_of(kind: type) -> int:
    """An array is described in place; an interface is an object and its table of methods."""
    return embedded_length(kind) or (4 if is_array(kind) else 2 if is_interface(kind) else 1)


def embedded_length(kind: type) -> int:
    """A field declared as `Annotated[Ring, length]` lies in the slots itself, which saves two loads a use."""
    length: int = getattr(kind, "_embedded_length", 0)
    return length


@cache
def _embedded_ring(length: int) -> type:
    return type(f"Ring{length}", (Ring,), {"_embedded_length": len(Ring(length))})


def lay_out(cls: type) -> dict[str, Field]:
    layout, slot = {}, 0
    for name, kind in typing.get_type_hints(cls, include_extras=True).items():
        if typing.get_origin(kind) is ClassVar:
            continue
        if typing.get_origin(kind) is Annotated:
            kind = _embedded_ring(*kind.__metadata__) if kind.__origin__ is Ring else kind.__origin__
        if not (kind in SCALARS or is_array(kind) or is_component(kind) or is_interface(kind)):
            raise TypeError(
                f"{cls.__name__}.{name} is declared as {getattr(kind, '__name__', kind)}, "
                "but a field is an int, a float, a bool, an array or a component"
            )
        layout[name] = Field(slot, kind)
        slot += slots_of(kind)
    return layout


@cache
def methods_of(cls: type) -> dict[str, FunctionType]:
    found = inspect.getmembers_static(cls, inspect.isfunction)
    return {name: method for name, method in found if not name.startswith("__")}


@cache
def annotations_of(function: FunctionType) -> dict[str, Any]:
    try:
        return typing.get_type_hints(function)
    except NameError as error:
        raise mistake_in(function, str(error)) from None


def signature_of(function: FunctionType, bound: bool) -> tuple[list[Any], Any]:
    """The declared kinds of the parameters, `self` apart, and of the result."""
    annotations = annotations_of(function)
    names = list(inspect.signature(function).parameters)[bound:]
    for name in names:
        if name not in annotations:
            raise mistake_in(function, f"the parameter {name!r} of {function.__name__} needs a type")
    return [annotations[name] for name in names], annotations.get("return", type(None))


def mistake_in(function: FunctionType, cause: str) -> ComponentError:
    return ComponentError(function.__code__.co_filename, function.__code__.co_firstlineno, cause)
