"""`@component`: fields live in a block of 8-byte slots that Python and compiled code share."""

import ctypes
import functools
import inspect
import operator
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from corewise.errors import InputError
from corewise.jit import calls, interfaces
from corewise.jit.arrays import Ring
from corewise.jit.declarations import (
    SCALARS,
    Field,
    embedded_length,
    is_array,
    is_component,
    is_interface,
    lay_out,
    layout_of,
    methods_of,
    mistake_in,
    slots_of,
)
from corewise.jit.digest import Reach, kept_if_ours

INTERPRETED = os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0")


def component[Class: type](cls: Class) -> Class:
    """Lay out the annotated fields of a class, so that its methods can be compiled."""
    layout = lay_out(cls)
    size = sum(slots_of(field.kind) for field in layout.values())
    initialise = cls.__init__  # type: ignore[misc]

    def allocate(kind: type, *args: object, **kwargs: object) -> object:
        if not is_component(kind):
            raise InputError(f"{kind.__name__} extends a component, so it needs @component too")
        self: Any = object.__new__(kind)
        block = (ctypes.c_int64 * (size + 1))()
        self._ints = memoryview(block).cast("B").cast("q")
        self._floats = memoryview(block).cast("B").cast("d")
        self._address, self._held = ctypes.addressof(block), {}
        interfaces.COMPONENTS_BY_ADDRESS[self._address] = self
        return self

    @functools.wraps(initialise)
    def initialise_fully(self: Any, *args: object, **kwargs: object) -> None:
        initialise(self, *args, **kwargs)
        if hidden := vars(self).keys() & methods_of(cls).keys():
            raise mistake_in(
                inspect.unwrap(initialise), f"compiled code would ignore the assignment to {min(hidden)!r}"
            )
        # Compiled code would follow an unassigned field as a null pointer.
        for name, field in layout.items():
            if field.kind not in SCALARS and name not in self._held:
                raise mistake_in(
                    inspect.unwrap(initialise), f"{cls.__name__}.__init__ never assigns the field {name!r}"
                )

    if not inspect.isfunction(initialise) and any(field.kind not in SCALARS for field in layout.values()):
        raise TypeError(f"{cls.__name__} needs an __init__ that assigns its fields")
    members = {name: _property(name, field) for name, field in layout.items()}
    if defaults := [name for name in layout if name in vars(cls)]:
        raise TypeError(f"{cls.__name__}.{defaults[0]} must get its value in __init__")
    for name, member in {
        **members,
        "_layout": layout,
        "__new__": allocate,
        "__init__": initialise_fully,
        "__getstate__": _state,
        "__setstate__": _restore,
    }.items():
        setattr(cls, name, member)
    return cls


def compiled[**Parameters, Result](method: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """The compiled form of a component's bound method. It releases the GIL while it runs."""
    return method if INTERPRETED else calls.caller(method)


def can_remember(instance: object, methods: tuple[str, ...]) -> bool:
    """False only if it is certain that no call of these methods can leave a trace for the next."""
    cls = type(instance)
    only_numbers = is_component(cls) and all(field.kind in SCALARS for field in layout_of(cls).values())
    return not only_numbers or _assigns_a_field(cls, methods)


@kept_if_ours
def _assigns_a_field(cls: type, methods: tuple[str, ...]) -> bool:
    return Reach(cls, methods).assigns_a_field()


def _property(name: str, field: Field) -> property:
    slot, kind = field

    def set_int(self: Any, value: int) -> None:
        try:
            self._ints[slot] = bool(operator.index(value)) if kind is bool else value
        except TypeError:
            raise TypeError(f"cannot store {value!r} in the {kind.__name__} field {name!r}") from None

    def set_float(self: Any, value: float) -> None:
        self._floats[slot] = value

    def set_reference(self: Any, value: Any) -> None:
        if not (isinstance(value, kind) if is_interface(kind) else type(value) is kind):
            raise TypeError(f"the field {name!r} is declared as {kind.__name__}, not {type(value).__name__}")
        if is_array(kind):
            slots = value.slots()
        elif is_interface(kind):
            slots = (0, 0) if INTERPRETED else interfaces.interface_slots(value, kind)
        else:
            slots = (value._address,)
        for offset, content in enumerate(slots):
            self._ints[slot + offset] = content
        self._held[name] = value

    def set_embedded(self: Any, value: Ring) -> None:
        place = np.frombuffer(self._ints, np.int64, embedded_length(kind), 8 * slot)
        place[:] = value.values
        self._held[name] = Ring.over(place)

    if kind is int:
        return property(lambda self: self._ints[slot], set_int)
    if kind is bool:
        return property(lambda self: self._ints[slot] != 0, set_int)
    if kind is float:
        return property(lambda self: self._floats[slot], set_float)
    return property(lambda self: self._held[name], set_embedded if embedded_length(kind) else set_reference)


def _state(self: Any) -> dict[str, Any]:
    own = {name: value for name, value in vars(self).items() if name not in _BOOKKEEPING}
    return own | {name: getattr(self, name) for name in layout_of(type(self))}


def _restore(self: Any, state: dict[str, Any]) -> None:
    for name, value in state.items():
        setattr(self, name, value)


_BOOKKEEPING = {"_ints", "_floats", "_address", "_held", "_twin"}
