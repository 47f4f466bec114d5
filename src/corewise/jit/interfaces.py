"""Tables of methods, through which compiled code calls a component or a plain Python object."""

import ctypes
import functools
import inspect
import re
from types import SimpleNamespace
from typing import Any
from weakref import WeakValueDictionary

from corewise.jit import cache
from corewise.jit.callbacks import entry_of
from corewise.jit.calls import C_TYPES, quick_caller
from corewise.jit.declarations import (
    is_component,
    is_interface,
    layout_of,
    methods_of,
    mistake_in,
    signature_of,
)

COMPONENTS_BY_ADDRESS: WeakValueDictionary[int, Any] = WeakValueDictionary()

_lent_by_address: WeakValueDictionary[int, Any] = WeakValueDictionary()
_tables: dict[tuple[int, ...], Any] = {}


def interface_slots(value: Any, interface: type) -> tuple[int, int]:
    """How compiled code holds an object behind an interface. One that is no component runs in Python."""
    table = ctypes.addressof(_table(type(value), interface))
    return value._address if is_component(type(value)) else id(value), table


def _table(cls: type, interface: type) -> Any:
    entries = _compiled_entries(cls, interface) if is_component(cls) else _callback_entries(interface)
    # The one whose address is used must be kept, though two threads may each have built one.
    return _tables.setdefault(entries, (ctypes.c_void_p * len(entries))(*entries))


def _compiled_entries(cls: type, interface: type) -> tuple[int, ...]:
    _check_signatures(cls, interface)
    return tuple(cache.addresses(cls, tuple(methods_of(interface))))


@functools.cache
def _check_signatures(cls: type, interface: type) -> None:
    for name, method in methods_of(interface).items():
        if signature_of(methods_of(cls)[name], bound=True) != signature_of(method, bound=True):
            wanted = re.sub(r"\w+\.", "", str(inspect.signature(method)))
            raise mistake_in(methods_of(cls)[name], f"{name} must be declared as {name}{wanted}")


@functools.cache
def _callback_entries(interface: type) -> tuple[int, ...]:
    return tuple(map(_callback, methods_of(interface).values()))


def _callback(method: Any) -> int:
    parameters, returned = signature_of(method, bound=True)
    name, result_type = method.__name__, C_TYPES.get(returned)

    def call(result: int, owner: Any, *passed: Any) -> None:
        bound = getattr(owner, name)
        value = bound(*map(_argument, passed, parameters)) if passed else bound()  # noqa: B912  (for speed)
        if result_type:
            _return(result_type.from_address(result), value, bound)

    def call_with_event(result: int, owner: Any, address: int) -> None:
        """The common case, millions of times a run."""
        value = getattr(owner, name)(_lent_by_address.get(address) or _lent(address))
        # A hook that returns its predictions, or yields them, would seem to predict nothing.
        if value is not None and not isinstance(value, bool):
            raise mistake_in(
                getattr(owner, name), f"what {name} returns is never used; act through its argument"
            )

    takes_event = not result_type and len(parameters) == 1 and parameters[0] not in C_TYPES
    return entry_of(call_with_event if takes_event else call, parameters)


def _argument(value: Any, kind: type) -> Any:
    return kind(value) if kind in C_TYPES else _lent_by_address.get(value) or _lent(value)


def _lent(address: int) -> Any:
    """A twin of a component, on the same slots, whose interface fields lead back into compiled code."""
    original = COMPONENTS_BY_ADDRESS[address]
    fields = layout_of(type(original)).items()
    compiled = {
        name: _compiled_methods(original._held[name], kind)
        for name, (_, kind) in fields
        if is_interface(kind) and is_component(type(original._held[name]))
    }
    twin = object.__new__(type(original))
    vars(twin).update(vars(original), _held=original._held | compiled if compiled else original._held)
    original._twin = _lent_by_address[address] = twin
    return twin


def _compiled_methods(value: Any, interface: type) -> SimpleNamespace:
    methods = zip(methods_of(interface).items(), _table(type(value), interface), strict=True)
    return SimpleNamespace(
        **{name: quick_caller(address, value, method) for (name, method), address in methods}
    )


def _return(result: Any, value: Any, bound: Any) -> None:
    try:
        result.value = value
    except TypeError:
        raise mistake_in(bound, f"{bound.__name__} cannot return {value!r}") from None
