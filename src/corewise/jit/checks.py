"""Mistakes in a component, each as one line with its place."""

import dis
import operator
import re
from types import FunctionType
from typing import Any

from numba.core import errors, ir, types

from corewise.errors import ComponentError
from corewise.jit.declarations import SCALARS, layout_of
from corewise.jit.typer import Callee, Reference, fits, item_type, named, type_of

_CONSTRUCTS = {
    "MAKE_FUNCTION": "comprehensions or nested functions",
    "BUILD_LIST": "lists",
    "BUILD_MAP": "dictionaries",
    "BUILD_SET": "sets",
    "BUILD_SLICE": "slices",
    "BINARY_SLICE": "slices",
    "IMPORT_NAME": "import",
    "STORE_GLOBAL": "assignment to a global",
    "CHECK_EXC_MATCH": "except",
    "YIELD_VALUE": "yield",
}

# Whatever else Numba can type needs allocation, or has a value that the digest does not see.
_SUPPORTED = (
    *(Reference, Callee, types.Boolean, types.Integer, types.Float, types.NoneType, types.BaseTuple),
    *(types.RangeType, types.RangeIteratorType, types.UniTupleIter, types.Pair, types.Phantom),
    *(types.Function, types.Module, types.NumberClass, types.IntEnumClass, types.IntEnumMember),
    *(types.ExceptionClass, types.ExceptionInstance, types.StringLiteral),
)


def check_constructs(function: FunctionType) -> None:
    code = function.__code__
    for instruction in dis.get_instructions(code):
        if construct := _CONSTRUCTS.get(instruction.opname):
            line = instruction.positions and instruction.positions.lineno
            raise ComponentError(
                code.co_filename, line or code.co_firstlineno, f"compiled code does not support {construct}"
            )


def check_assigned(function_ir: Any) -> None:
    """Numba would read a local that has no value as zero. The function must be in SSA form."""
    for block in function_ir.blocks.values():
        for statement in block.find_insts(ir.Assign):
            value = statement.value
            if getattr(value, "op", None) == "phi" and any(
                each is ir.UNDEFINED for each in value.incoming_values
            ):
                name, place = statement.target.unversioned_name, statement.loc
                cause = f"{name!r} may have no value here; give it one before the branch or the loop"
                raise ComponentError(place.filename, place.line, cause)


def check_types(function_ir: Any, type_by_name: dict[str, Any], returned: Any) -> None:
    """Refuse what Numba would get silently wrong, or could only explain in its own terms."""
    for block in function_ir.blocks.values():
        for statement in block.body:
            if cause := _fault(statement, type_by_name, returned):
                raise ComponentError(statement.loc.filename, statement.loc.line, cause)


def _fault(statement: Any, type_by_name: dict[str, Any], returned: Any) -> str | None:
    if isinstance(statement, ir.Print):
        return "compiled code cannot print; run with NUMBA_DISABLE_JIT=1 to debug"
    if isinstance(statement, ir.Assign):
        kind, op = type_by_name[statement.target.name], getattr(statement.value, "op", None)
        if op == "cast":
            given = type_by_name[statement.value.value.name]
            if not fits(given, returned):
                return f"returns {named(given)}, but is declared to return {named(returned)}"
        elif op == "unary" and statement.value.fn is operator.invert and kind == types.boolean:
            return "~ of a bool is ambiguous; write not x, or ~int(x)"
        elif not isinstance(kind, _SUPPORTED):
            what = getattr(statement.value, "name", kind) if isinstance(statement.value, ir.Global) else kind
            return f"compiled code has only numbers, tuples, arrays and components, not {what}"
    if isinstance(statement, ir.SetAttr | ir.SetItem | ir.StaticSetItem):
        owner, given = type_by_name[statement.target.name], type_by_name[statement.value.name]
        if isinstance(statement, ir.SetAttr):
            field = layout_of(owner.kind).get(statement.attr)
            if field is None or field.kind not in SCALARS:
                return f"compiled code can assign only number fields, and {statement.attr!r} is not one"
            wanted, place = type_of(field.kind), f"field {statement.attr!r}"
        else:
            wanted, place = item_type(owner), "array"
        if not fits(given, wanted):
            return f"cannot store a value of type {named(given)} in the {named(wanted)} {place}"
    return None


def shortened(error: Exception, function: FunctionType) -> ComponentError:
    """One line from Numba's many."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    if found := re.search(r">>> (\w+\(.*\))", text):
        cause = "no such operation: " + re.sub(r"Literal\[(\w+)\]\([^)]*\)|(int|float)64", r"\1\2", found[1])
    else:
        cause = next((line for line in text.splitlines() if line.strip()), type(error).__name__)
    if isinstance(error, errors.UnsupportedBytecodeError):
        cause = "compiled code does not support this construct"
    places = re.findall(r'File "[^"]*", line (\d+)|During: .*\((\d+)\)', text)
    line = getattr(getattr(error, "loc", None), "line", None) or (places and int("".join(places[0])))
    return ComponentError(function.__code__.co_filename, line or function.__code__.co_firstlineno, cause)
