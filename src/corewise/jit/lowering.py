"""LLVM code for fields, array items and calls. Numba lowers everything else."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import callconv, cgutils, cpu, types
from numba.core.lowering import Lower
from numba.extending import lower_builtin, lower_getattr_generic, lower_setattr_generic

from corewise.jit.arithmetic import as_in_python
from corewise.jit.arrays import BIAS, DATA, LENGTH, MASK, Bytes, Ints, Ring
from corewise.jit.declarations import (
    SCALARS,
    embedded_length,
    is_component,
    is_interface,
    layout_of,
    methods_of,
)
from corewise.jit.typer import Callee, Reference
from corewise.jit.vectors import F32, I64, VECTOR_METHODS

F64 = ir.DoubleType()
_ITEMS = {np.uint8: ir.IntType(8), np.int32: ir.IntType(32), np.int64: I64, np.float32: F32, np.float64: F64}


class _LocatedErrors(callconv.CPUCallConv):
    """Every exception carries the line that is being lowered, even one that Numba's own code raises."""

    def build_excinfo_struct(self, kind: type, arguments: Any, loc: Any, func_name: Any) -> Any:
        place = self.context.code.loc
        return kind, arguments, (place.filename, place.line)


class _Context(cpu.CPUContext):
    call_conv = property(_LocatedErrors)


class Code(Lower):
    """Lowers one function. `symbol_of` names the functions that it calls."""

    def __init__(self, context: Any, *arguments: Any, symbol_of: Callable[[Callee], str]) -> None:
        super().__init__(context, *arguments, metadata={})
        self.symbol_of = symbol_of
        self.context.code, self.context.__class__ = self, _Context
        self.context.error_model = callconv.PythonErrorModel(self.context.call_conv)

    def fail_if(self, condition: Any, kind: type, *arguments: str) -> None:
        with cgutils.if_unlikely(self.builder, condition):
            self.call_conv.return_user_exc(self.builder, kind, arguments)

    def slot(self, base: Any, index: int, kind: Any = I64) -> Any:
        return self.builder.bitcast(self.builder.gep(base, [I64(index)], inbounds=True), kind.as_pointer())

    def fixed(self, base: Any, index: int, kind: Any = I64) -> Any:
        """Load a slot that only Python assigns, so that LLVM may keep it in a register."""
        loaded = self.builder.load(self.slot(base, index, kind))
        loaded.set_metadata("invariant.load", self.module.add_metadata([]))
        return loaded

    def tag(self, instruction: Any, place: object) -> Any:
        """Tell LLVM that only accesses with the same `place` can touch the same memory."""
        node = self.module.add_metadata([str(place), self.module.add_metadata(["corewise"]), I64(0)])
        instruction.set_metadata("tbaa", self.module.add_metadata([node, node, I64(0)]))
        return instruction

    def length_of(self, array: Any) -> Any:
        length = self.fixed(array, LENGTH)
        length.set_metadata("range", self.module.add_metadata([I64(0), I64(1 << 48)]))
        return length

    def run_of(self, array: Any, item: Any, start: Any, count: Any) -> Any:
        builder, length = self.builder, self.length_of(array)
        starts_outside = builder.icmp_unsigned(">", start, length)
        ends_outside = builder.icmp_unsigned(">", count, builder.sub(length, start))
        self.fail_if(builder.or_(starts_outside, ends_outside), IndexError, "index out of range")
        return builder.gep(self.fixed(array, DATA, item.as_pointer()), [start], inbounds=True)

    def item_of(self, kind: Any, array: Any, index: Any) -> Any:
        if length := embedded_length(kind):
            return self.builder.gep(array, [self.builder.and_(index, I64(length - 1))], inbounds=True)
        if issubclass(kind, Ring):
            index = self.builder.and_(index, self.fixed(array, MASK))
        else:
            outside = self.builder.icmp_unsigned(">=", index, self.length_of(array))
            self.fail_if(outside, IndexError, "index out of range")
        return self.builder.gep(
            self.fixed(array, DATA, _ITEMS[kind.dtype].as_pointer()), [index], inbounds=True
        )

    def lower_assign(self, kind: Any, statement: Any) -> Any:
        if isinstance(kind, Callee) and kind.receiver is None:
            return I64.as_pointer()(None)
        return super().lower_assign(kind, statement)

    def lower_binop(self, kind: Any, expression: Any, operation: Any) -> Any:
        result = super().lower_binop(kind, expression, operation)
        return as_in_python(self, operation, [expression.lhs, expression.rhs], result)

    def lower_call(self, returned: Any, call: Any) -> Any:
        callee = self.typeof(call.func.name)
        if not isinstance(callee, Callee):
            result = super().lower_call(returned, call)
            return as_in_python(self, getattr(callee, "typing_key", None), call.args, result)
        signature, this = self.fndesc.calltypes[call], self.loadvar(call.func.name)
        values = list(self.fold_call_args(callee, signature, call.args, call.vararg, call.kws))
        if callee.function in VECTOR_METHODS:
            result = VECTOR_METHODS[callee.function](self, this, *values)
        else:
            result = self._call(callee, signature, this, values)
        if signature.return_type == types.none:
            result = self.context.get_dummy_value()
        return self.context.cast(self.builder, result, signature.return_type, returned)

    def _call(self, callee: Callee, signature: Any, this: Any, values: list[Any]) -> Any:
        kinds = [callee.receiver, *signature.args] if callee.receiver else signature.args
        prototype = self.call_conv.get_function_type(signature.return_type, kinds)
        if callee.receiver and is_interface(callee.receiver.kind):
            position = list(methods_of(callee.receiver.kind).values()).index(callee.function)
            target = self.fixed(self.fixed(this, 1, I64.as_pointer()), position, prototype.as_pointer())
            this = self.fixed(this, 0, I64.as_pointer())
        else:
            target = cgutils.get_or_insert_function(self.module, prototype, self.symbol_of(callee))
        passed = [this, *values] if callee.receiver else values
        status, result = self.call_conv.call_function(
            self.builder, target, signature.return_type, kinds, passed
        )
        with cgutils.if_unlikely(self.builder, status.is_error):
            self.call_conv.return_status_propagate(self.builder, status)
        return result


def _get_member(context: Any, builder: Any, owner: Reference, this: Any, name: str) -> Any:
    code, field = context.code, layout_of(owner.kind).get(name)
    if field is None:
        return this
    if field.kind in SCALARS:
        value = code.tag(builder.load(code.slot(this, field.slot, _stored(field.kind))), (owner, name))
        return builder.icmp_unsigned("!=", value, I64(0)) if field.kind is bool else value
    if is_component(field.kind):
        return code.fixed(this, field.slot, I64.as_pointer())
    return code.slot(this, field.slot)


def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    code, owner, (this, value) = context.code, signature.args[0], values
    field = layout_of(owner.kind)[name]
    value = builder.zext(value, I64) if field.kind is bool else value
    code.tag(builder.store(value, code.slot(this, field.slot, _stored(field.kind))), (owner, name))


def _stored(kind: type) -> Any:
    return F64 if kind is float else I64


def _get_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    code, kind = context.code, signature.args[0].kind
    item = code.tag(builder.load(code.item_of(kind, *values)), _place(kind))
    if item.type in (F32, F64):
        return builder.fpext(item, F64)
    return builder.zext(item, I64) if issubclass(kind, Bytes) else builder.sext(item, I64)


def _set_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    code, kind, (array, index, value) = context.code, signature.args[0].kind, values
    if issubclass(kind, Ints):
        bias = code.fixed(array, BIAS)
        value = builder.sub(builder.and_(builder.add(value, bias), code.fixed(array, MASK)), bias)
    item = _ITEMS[kind.dtype]
    narrowed = builder.fptrunc(value, item) if item in (F32, F64) else builder.trunc(value, item)
    code.tag(builder.store(narrowed, code.item_of(kind, array, index)), _place(kind))
    return context.get_dummy_value()


def _place(kind: Any) -> object:
    return embedded_length(kind) or _ITEMS[kind.dtype]


def _length(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    length = embedded_length(signature.args[0].kind)
    return I64(length) if length else context.code.length_of(*values)


lower_getattr_generic(Reference)(_get_member)
lower_setattr_generic(Reference)(_set_field)
lower_builtin(operator.getitem, Reference, types.Integer)(_get_item)
lower_builtin(operator.setitem, Reference, types.Integer, types.Any)(_set_item)
lower_builtin(len, Reference)(_length)
