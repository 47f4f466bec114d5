"""Where Numba's arithmetic would silently differ from Python's on 64-bit integers that wrap."""

import math
import operator
from typing import Any

from numba.core import types

from corewise.jit.vectors import I64

_OUTSIDE_DOMAIN = {math.log: "<=", math.log2: "<=", math.log10: "<=", math.sqrt: "<"}  # Compared with zero.


def as_in_python(code: Any, operation: Any, operands: list[Any], result: Any) -> Any:
    """`result` is what Numba made of the operation."""

    def operand(position: int, kind: Any = types.int64) -> Any:
        name = operands[position].name
        return code.context.cast(builder, code.loadvar(name), code.typeof(name), kind)

    builder = code.builder
    if getattr(result, "opname", None) in ("add", "sub", "mul"):
        result.flags = []  # Numba tells LLVM that they never overflow, and hashes overflow on purpose.
    if operation in (operator.lshift, operator.rshift):
        code.fail_if(builder.icmp_signed("<", operand(1), I64(0)), ValueError, "negative shift count")
        emptied = I64(0) if operation is operator.lshift else builder.ashr(operand(0), I64(63))
        return builder.select(builder.icmp_signed(">", operand(1), I64(63)), emptied, result)
    if operation in (operator.pow, pow) and result.type == I64:
        cause = "a negative power needs a float base, as in 2.0 ** n"
        code.fail_if(builder.icmp_signed("<", operand(1), I64(0)), ValueError, cause)
    if outside := _OUTSIDE_DOMAIN.get(operation):
        value = operand(0, types.float64)
        code.fail_if(builder.fcmp_ordered(outside, value, value.type(0)), ValueError, "math domain error")
    return result
