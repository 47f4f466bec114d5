"""Calls between Python and compiled code, in Numba's convention: status f(result*, error**, self, ...)."""

import ctypes
import functools
import inspect
import pickle
import threading
from collections.abc import Callable
from typing import Any

from corewise.errors import ComponentError
from corewise.jit import cache
from corewise.jit.declarations import is_array, mistake_in, signature_of

C_TYPES: dict[Any, Any] = {int: ctypes.c_int64, float: ctypes.c_double, bool: ctypes.c_bool}
PYTHON_RAISED, _COMPILED_RAISED = -1, 1
raised = threading.local()


class _Error(ctypes.Structure):
    _fields_ = (("pickled", ctypes.c_void_p), ("size", ctypes.c_int32))


def _prototype(parameters: list[Any]) -> Any:
    passed = (C_TYPES.get(kind, ctypes.c_void_p) for kind in parameters)
    return ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p, *passed)


def caller(method: Any) -> Callable[..., Any]:
    """A Python function that calls the compiled form of a bound method."""
    cls: type = type(method.__self__)
    return functools.partial(_entry(cls, method.__func__), method.__self__)


@functools.cache
def _entry(cls: type, method: Any) -> Callable[..., Any]:
    signature = inspect.signature(method)
    parameters, returned = signature_of(method, bound=True)
    if returned not in (*C_TYPES, type(None)):
        raise mistake_in(method, "a method called from Python returns a number or nothing")
    (address,) = cache.addresses(cls, (method.__name__,))
    function = _prototype(parameters)(address)

    def call(owner: Any, /, *args: Any, **kwargs: Any) -> Any:
        if kwargs or len(args) != len(parameters):
            bound = signature.bind(owner, *args, **kwargs)
            bound.apply_defaults()
            args = bound.args[1:]
        passed = map(_passed, args, parameters)  # noqa: B912  (a keyword makes each call slower)
        result, error = C_TYPES.get(returned, ctypes.c_int64)(), ctypes.POINTER(_Error)()
        status = function(ctypes.byref(result), ctypes.byref(error), owner._address, *passed)
        _check(status, error)
        return result.value if returned in C_TYPES else None

    return call


def quick_caller(address: int, owner: Any, method: Any) -> Callable[..., Any]:
    """As `caller`, for a short method of numbers alone. It keeps the GIL, and serves one thread at a time."""
    parameters, returned = signature_of(method, bound=True)
    # Converting arguments is most of what a call costs ctypes, so they are made once and filled in.
    function, cells = ctypes.PYFUNCTYPE(ctypes.c_int32)(address), [C_TYPES[kind]() for kind in parameters]
    result, error = C_TYPES.get(returned, ctypes.c_int64)(), ctypes.POINTER(_Error)()
    passed = ctypes.byref(result), ctypes.byref(error), ctypes.byref(ctypes.c_char.from_buffer(owner._ints))
    names = list(inspect.signature(method).parameters)[1:]
    # Written out, it has the method's own signature and needs no loop.
    source = "\n    ".join(
        [
            f"def {method.__name__}({', '.join(names)}):",
            *(f"_cells[{position}].value = {name}" for position, name in enumerate(names)),
            "if _status := _function(*_passed): _check(_status, _error)",
            "return _result.value" if returned in C_TYPES else "",
        ]
    )
    scope: dict[str, Any] = {"_cells": cells, "_function": function, "_passed": (*passed, *cells)}
    scope |= {"_check": _check, "_error": error, "_result": result}
    exec(source, scope)
    call: Callable[..., Any] = scope[method.__name__]
    return call


def _check(status: int, error: Any) -> None:
    if status == PYTHON_RAISED:
        raise vars(raised).pop("error")
    if status == _COMPILED_RAISED:
        raise _described(error.contents)


def _passed(value: Any, kind: Any) -> Any:
    if kind in C_TYPES:
        return value
    if value.__class__ is not kind:
        raise TypeError(f"expected {kind.__name__}, not {type(value).__name__}")
    return (ctypes.c_int64 * 4)(*value.slots()) if is_array(kind) else value._address


def _described(error: _Error) -> ComponentError:
    kind, arguments, place = pickle.loads(ctypes.string_at(error.pickled, error.size))
    # Only the functions that Numba compiles for itself raise with no place.
    filename, line = place[-2:] if place else ("compiled code", 0)
    return ComponentError(filename, line, ": ".join([kind.__name__, *map(str, arguments)]))
