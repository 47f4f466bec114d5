"""Numba types for components, arrays and annotated functions, and the checks that Numba lacks."""

import inspect
import operator
from types import FunctionType
from typing import Any, get_args, get_origin

from llvmlite import ir as llvm_ir
from numba.core import errors, ir, types
from numba.core.typing import templates
from numba.extending import models, register_model

from corewise.errors import ComponentError
from corewise.jit.arrays import Floats
from corewise.jit.declarations import (
    SCALARS,
    embedded_length,
    is_array,
    is_component,
    is_interface,
    layout_of,
    methods_of,
    mistake_in,
    signature_of,
)
from corewise.jit.vectors import VECTOR_METHODS

_PLAIN = {int: types.int64, float: types.float64, bool: types.boolean, type(None): types.none}


class Reference(types.Type):
    """A pointer to the slots of a component, of an array's description or of an interface field."""

    def __init__(self, kind: type) -> None:
        self.kind = kind
        super().__init__(kind.__name__)

    @property
    def key(self) -> type:
        return self.kind


class Callee(types.Callable):
    """An annotated function, or a method bound to `receiver`. Its annotations are its signature."""

    def __init__(self, function: FunctionType, receiver: Reference | None) -> None:
        self.function, self.receiver = function, receiver
        super().__init__(function.__qualname__)

    @property
    def key(self) -> object:
        return self.function, self.receiver

    def signature(self) -> Any:
        bound = self.receiver is not None
        parameters, returned = signature_of(self.function, bound)
        try:
            signature = type_of(returned)(*map(type_of, parameters))
        except TypeError as error:
            raise mistake_in(self.function, str(error)) from None
        named = list(inspect.signature(self.function).parameters.values())[bound:]
        return signature.replace(pysig=inspect.Signature(named))

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        signature = self.signature()
        try:
            given = signature.pysig.bind(*args, **dict(kws)).arguments
        except TypeError as error:
            raise errors.TypingError(f"{self.name}(): {error}") from None
        for name, wanted in zip(signature.pysig.parameters, signature.args, strict=True):
            if name in given and not fits(given[name], wanted):
                raise errors.TypingError(
                    f"{self.name}() takes {named(wanted)} as {name!r}, not {named(given[name])}"
                )
        return signature

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [self.signature()], False

    def get_impl_key(self, signature: Any) -> object:
        return self.key


for _pointer in (Reference, Callee):
    register_model(_pointer)(
        lambda manager, kind: models.PrimitiveModel(manager, kind, llvm_ir.IntType(64).as_pointer())
    )


def type_of(kind: Any) -> Any:
    if kind in _PLAIN:
        return _PLAIN[kind]
    if get_origin(kind) is tuple:
        return types.BaseTuple.from_types([type_of(item) for item in get_args(kind)])
    if is_array(kind) or is_component(kind) or is_interface(kind):
        return Reference(kind)
    raise TypeError(f"compiled code has no type {getattr(kind, '__name__', kind)}")


def named(kind: Any) -> str:
    names = (types.Boolean, "bool"), (types.Integer, "int"), (types.Float, "float"), (types.NoneType, "None")
    return next((name for family, name in names if isinstance(kind, family)), str(kind))


def fits(given: Any, wanted: Any) -> bool:
    """Whether a value keeps its meaning as a `wanted`. Numba itself would truncate a float."""
    if isinstance(wanted, types.BaseTuple):
        return (
            isinstance(given, types.BaseTuple) and len(given) == len(wanted) and all(map(fits, given, wanted))
        )
    whole = types.Boolean, types.Integer, types.IntEnumMember
    accepted = {types.boolean: (types.Boolean,), types.int64: whole, types.float64: (*whole, types.Float)}
    return isinstance(given, accepted[wanted]) if wanted in accepted else bool(given == wanted)


def item_type(array: Any) -> Any:
    if isinstance(array, Reference) and is_array(array.kind):
        return types.float64 if issubclass(array.kind, Floats) else types.int64
    return None


class Members(templates.AttributeTemplate):
    key = Reference

    def generic_resolve(self, owner: Reference, name: str) -> Any:
        if field := layout_of(owner.kind).get(name):
            return type_of(field.kind)
        method = methods_of(owner.kind).get(name)
        searchable = method in VECTOR_METHODS and not embedded_length(owner.kind)
        if method and (searchable or not is_array(owner.kind)):
            return Callee(method, owner)
        raise errors.TypingError(f"{owner} declares no field or method {name!r}")


class GetItem(templates.AbstractTemplate):
    key = operator.getitem

    def generic(self, args: Any, kws: Any) -> Any:
        item = item_type(args[0])
        return item(args[0], types.int64) if item and fits(args[1], types.int64) else None


class SetItem(templates.AbstractTemplate):
    key = operator.setitem

    def generic(self, args: Any, kws: Any) -> Any:
        item = item_type(args[0])
        return types.none(args[0], types.int64, item) if item and fits(args[1], types.int64) else None


class Length(templates.AbstractTemplate):
    key = len

    def generic(self, args: Any, kws: Any) -> Any:
        return types.int64(args[0]) if item_type(args[0]) else None


templates.infer_getattr(Members)
for _template in (GetItem, SetItem, Length):
    templates.infer_global(_template.key, types.Function(_template))

# Whatever else Numba can type needs allocation, or has a value that the digest does not see.
_SUPPORTED = (
    *(Reference, Callee, types.Boolean, types.Integer, types.Float, types.NoneType, types.BaseTuple),
    *(types.RangeType, types.RangeIteratorType, types.UniTupleIter, types.Pair, types.Phantom),
    *(types.Function, types.Module, types.NumberClass, types.IntEnumClass, types.IntEnumMember),
    *(types.ExceptionClass, types.ExceptionInstance, types.StringLiteral),
)


def check(function_ir: Any, type_by_name: dict[str, Any], returned: Any) -> None:
    """Refuse what Numba would get silently wrong, or could only explain in its own terms."""
    for block in function_ir.blocks.values():
        for statement in block.body:
            if cause := _fault(statement, type_by_name, returned):
                raise ComponentError(statement.loc.filename, statement.loc.line, cause)


def _fault(statement: Any, type_by_name: dict[str, Any], returned: Any) -> str | None:
    if isinstance(statement, ir.Print):
        return "compiled code cannot print; run with NUMBA_DISABLE_JIT=1 to debug"
    if isinstance(statement, ir.Assign):
        kind = type_by_name[statement.target.name]
        if getattr(statement.value, "op", None) == "cast":
            given = type_by_name[statement.value.value.name]
            if not fits(given, returned):
                return f"returns {named(given)}, but is declared to return {named(returned)}"
        elif not isinstance(kind, _SUPPORTED):
            return f"compiled code has only numbers, tuples, arrays and components, not {kind}"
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
