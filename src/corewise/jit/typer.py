"""Numba types for components, arrays and annotated functions."""

import inspect
import operator
from types import FunctionType
from typing import Any, get_args, get_origin

from llvmlite import ir as llvm_ir
from numba.core import errors, types
from numba.core.typing import templates
from numba.core.typing.typeof import Purpose, typeof
from numba.extending import models, register_model

from corewise.jit.arrays import Doubles, Floats
from corewise.jit.declarations import (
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
        for parameter, kind in zip(named, signature.args, strict=True):
            if parameter.kind is not parameter.POSITIONAL_OR_KEYWORD:
                raise mistake_in(self.function, "compiled code does not support * or / among parameters")
            default = parameter.default
            if default is not parameter.empty and not fits(typeof(default, Purpose.constant), kind):
                raise mistake_in(self.function, f"the default of {parameter.name!r} is not of its type")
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
            isinstance(given, types.BaseTuple)
            and len(given) == len(wanted)
            and all(map(fits, given, wanted, strict=True))
        )
    whole = types.Boolean, types.Integer, types.IntEnumMember
    accepted = {types.boolean: (types.Boolean,), types.int64: whole, types.float64: (*whole, types.Float)}
    return isinstance(given, accepted[wanted]) if wanted in accepted else bool(given == wanted)


def item_type(array: Any) -> Any:
    if isinstance(array, Reference) and is_array(array.kind):
        return types.float64 if issubclass(array.kind, Floats | Doubles) else types.int64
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
