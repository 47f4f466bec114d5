"""Calls between Python and compiled code, in Numba's convention: status f(result*, error**, self, ...)."""

import ctypes
import functools
import inspect
import pickle
import re
import threading
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from corewise.errors import ComponentError
from corewise.jit import cache
from corewise.jit.declarations import is_array, is_component, methods_of, mistake_in, signature_of

COMPONENTS_BY_ADDRESS: WeakValueDictionary[int, Any] = WeakValueDictionary()

_C_TYPES: dict[Any, Any] = {int: ctypes.c_int64, float: ctypes.c_double, bool: ctypes.c_bool}
_PYTHON_RAISED, _COMPILED_RAISED = -1, 1
_plain_objects: WeakValueDictionary[int, Any] = WeakValueDictionary()
_tables: dict[tuple[type, type], Any] = {}
_raised = threading.local()


class _Error(ctypes.Structure):
    _fields_ = (("pickled", ctypes.c_void_p), ("size", ctypes.c_int32))


def _prototype(parameters: list[Any]) -> Any:
    passed = (_C_TYPES.get(kind, ctypes.c_void_p) for kind in parameters)
    return ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p, *passed)


def caller(method: Any) -> Callable[..., Any]:
    """A Python function that calls the compiled form of a bound method."""
    cls: type = type(method.__self__)
    return functools.partial(_entry(cls, method.__func__), method.__self__)


@functools.cache
def _entry(cls: type, method: Any) -> Callable[..., Any]:
    signature = inspect.signature(method)
    parameters, returned = signature_of(method, bound=True)
    if returned not in (*_C_TYPES, type(None)):
        raise mistake_in(method, "a method called from Python returns a number or nothing")
    (address,) = cache.addresses(cls, (method.__name__,))
    function = _prototype(parameters)(address)

    def call(owner: Any, /, *args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(owner, *args, **kwargs)
        bound.apply_defaults()
        passed = [_passed(value, kind) for value, kind in zip(bound.args[1:], parameters, strict=True)]
        result, error = _C_TYPES.get(returned, ctypes.c_int64)(), ctypes.POINTER(_Error)()
        status = function(ctypes.byref(result), ctypes.byref(error), owner._address, *passed)
        if status == _PYTHON_RAISED:
            raise vars(_raised).pop("error")
        if status == _COMPILED_RAISED:
            raise _described(error.contents)
        return result.value if returned in _C_TYPES else None

    return call


def _passed(value: Any, kind: Any) -> Any:
    if kind in _C_TYPES:
        return value
    if value.__class__ is not kind:
        raise TypeError(f"expected {kind.__name__}, not {type(value).__name__}")
    return (ctypes.c_int64 * 4)(*value.slots()) if is_array(kind) else value._address


def _described(error: _Error) -> ComponentError:
    kind, arguments, place = pickle.loads(ctypes.string_at(error.pickled, error.size))
    # Only the functions that Numba compiles for itself raise with no place.
    filename, line = place[-2:] if place else ("compiled code", 0)
    return ComponentError(filename, line, ": ".join([kind.__name__, *map(str, arguments)]))


def interface_slots(value: Any, interface: type) -> tuple[int, int]:
    """How compiled code holds an object behind an interface. One that is no component runs in Python."""
    key = type(value), interface
    # Two threads may both build a table, and the one whose address is used must be the one that is kept.
    table = ctypes.addressof(_tables[key] if key in _tables else _tables.setdefault(key, _method_table(*key)))
    if is_component(type(value)):
        return value._address, table
    _plain_objects[id(value)] = value
    return id(value), table


def _method_table(cls: type, interface: type) -> Any:
    declared = methods_of(interface)
    if not is_component(cls):
        callbacks = [_callback(method) for method in declared.values()]
        table: Any = (ctypes.c_void_p * len(declared))(*(ctypes.cast(c, ctypes.c_void_p) for c in callbacks))
        table.callbacks = callbacks
        return table
    for name, method in declared.items():
        if signature_of(methods_of(cls)[name], bound=True) != signature_of(method, bound=True):
            wanted = re.sub(r"\w+\.", "", str(inspect.signature(method)))
            raise mistake_in(methods_of(cls)[name], f"{name} must be declared as {name}{wanted}")
    return (ctypes.c_void_p * len(declared))(*cache.addresses(cls, tuple(declared)))


def _callback(method: Any) -> Any:
    parameters, returned = signature_of(method, bound=True)

    def call(result: int, _: int, identity: int, *passed: Any) -> int:
        try:
            arguments = [
                value if kind in _C_TYPES else COMPONENTS_BY_ADDRESS[value]
                for value, kind in zip(passed, parameters, strict=True)
            ]
            bound = getattr(_plain_objects[identity], method.__name__)
            value = bound(*arguments)
            if returned in _C_TYPES:
                _return(_C_TYPES[returned].from_address(result), value, bound)
        except BaseException as error:
            _raised.error = error
            return _PYTHON_RAISED
        return 0

    return _prototype(parameters)(call)


def _return(result: Any, value: Any, bound: Any) -> None:
    try:
        result.value = value
    except TypeError:
        raise mistake_in(bound, f"{bound.__name__} cannot return {value!r}") from None
