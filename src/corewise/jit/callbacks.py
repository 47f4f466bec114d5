"""Python functions that compiled code can call.

ctypes has callbacks too, but it discards an exception that is raised as one is entered, which is just
where Python notices a Ctrl-C that came while compiled code ran.
"""

import ctypes
from collections.abc import Callable
from typing import Any

from corewise.jit import cache
from corewise.jit.calls import PYTHON_RAISED, raised

# For each kind of argument: its type in LLVM, and Py_BuildValue's code.
_PASSED: dict[Any, tuple[str, str]] = {float: ("double", "d"), bool: ("i8", "L"), int: ("i64", "L")}
_API = (
    *("PyGILState_Ensure", "PyGILState_Release", "PyObject_CallFunction", "PyObject_SetAttrString"),
    *("PyErr_Fetch", "PyErr_NormalizeException", "PyException_SetTraceback", "Py_DecRef"),
)
_SOURCE = """
@codes = private constant [{codes_length} x i8] c"{codes}\\00"
@error = private constant [6 x i8] c"error\\00"

define i32 @{symbol}(i64 %result, ptr %unused, ptr %owner{parameters}) {{
  %type = alloca ptr
  %value = alloca ptr
  %traceback = alloca ptr
  {widening}
  %gil = call i32 {PyGILState_Ensure}()
  %returned = call ptr (ptr, ptr, ...) {PyObject_CallFunction}(
    ptr {function}, ptr @codes, i64 %result, ptr %owner{arguments})
  %failed = icmp eq ptr %returned, null
  br i1 %failed, label %keep_error, label %leave
keep_error:
  call void {PyErr_Fetch}(ptr %type, ptr %value, ptr %traceback)
  call void {PyErr_NormalizeException}(ptr %type, ptr %value, ptr %traceback)
  %kind = load ptr, ptr %type
  %exception = load ptr, ptr %value
  %frames = load ptr, ptr %traceback
  %has_frames = icmp ne ptr %frames, null
  %frames_or_none = select i1 %has_frames, ptr %frames, ptr {none}
  call i32 {PyException_SetTraceback}(ptr %exception, ptr %frames_or_none)
  call i32 {PyObject_SetAttrString}(ptr {raised}, ptr @error, ptr %exception)
  call void {Py_DecRef}(ptr %kind)
  call void {Py_DecRef}(ptr %exception)
  call void {Py_DecRef}(ptr %frames)
  br label %leave
leave:
  call void {Py_DecRef}(ptr %returned)
  call void {PyGILState_Release}(i32 %gil)
  %status = select i1 %failed, i32 {python_raised}, i32 0
  ret i32 %status
}}
"""

_kept: list[Callable[..., None]] = []


def entry_of(function: Callable[..., None], parameters: list[Any]) -> int:
    """Code that calls `function(address of the result, owner, *arguments)`. A component is its address."""
    _kept.append(function)
    kinds = [kind if kind in _PASSED else int for kind in parameters]
    codes, symbol = "LO" + "".join(_PASSED[kind][1] for kind in kinds), f"callback{id(function)}"
    addresses = {name: ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p).value for name in _API}
    addresses |= {"function": id(function), "raised": id(raised), "none": id(None)}
    source = _SOURCE.format(
        **{name: f"inttoptr (i64 {address} to ptr)" for name, address in addresses.items()},
        symbol=symbol,
        codes=codes,
        codes_length=len(codes) + 1,
        parameters="".join(f", {_PASSED[kind][0]} %given{at}" for at, kind in enumerate(kinds)),
        widening="\n".join(
            f"%wide{at} = zext i8 %given{at} to i64" for at, kind in enumerate(kinds) if kind is bool
        ),
        arguments="".join(
            f", i64 %wide{at}" if kind is bool else f", {_PASSED[kind][0]} %given{at}"
            for at, kind in enumerate(kinds)
        ),
        python_raised=PYTHON_RAISED,
    )
    return cache.assembled(source, symbol)
