"""The array methods that compile to vector instructions. `arrays` defines what each one means.

LLVM cannot vectorise a loop that checks every index, so these check their whole range once.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from corewise.jit.arrays import DATA, LANES, Bytes, Floats, Int64s, Ring

I32, I64, F32 = ir.IntType(32), ir.IntType(64), ir.FloatType()
WORDS, SINGLES = ir.VectorType(I64, LANES), ir.VectorType(F32, LANES)
LARGEST = (1 << 63) - 1


def _find(code: Any, array: Any, value: Any, start: Any, count: Any) -> Any:
    builder, first = code.builder, code.run_of(array, I64, start, count)
    found = cgutils.alloca_once_value(builder, I64(-1))
    done = builder.append_basic_block()
    with cgutils.for_range_slice(builder, I64(0), count, I64(LANES)) as (offset, _):
        words = _words(code, first, offset, count, _spread(builder, builder.not_(value)))
        matches = builder.bitcast(
            builder.icmp_signed("==", words, _spread(builder, value)), ir.IntType(LANES)
        )
        lane = builder.zext(builder.cttz(matches, cgutils.false_bit), I64)
        matched = builder.icmp_unsigned("!=", matches, matches.type(0))
        builder.store(builder.select(matched, builder.add(start, builder.add(offset, lane)), I64(-1)), found)
        last = builder.icmp_signed(">=", builder.add(offset, I64(LANES)), count)
        with builder.if_then(builder.or_(last, matched), likely=True):
            builder.branch(done)
    builder.branch(done)
    builder.position_at_end(done)
    return builder.load(found)


def _minimum(code: Any, array: Any, start: Any, count: Any) -> Any:
    builder, first = code.builder, code.run_of(array, I64, start, count)
    least = cgutils.alloca_once_value(builder, I64(LARGEST))
    with cgutils.for_range_slice(builder, I64(0), count, I64(LANES)) as (offset, _):
        words = _words(code, first, offset, count, _spread(builder, builder.load(least)))
        reduced = _intrinsic(builder, f"llvm.vector.reduce.smin.v{LANES}i64", I64, words)
        builder.store(_intrinsic(builder, "llvm.smin.i64", I64, reduced, builder.load(least)), least)
    return builder.load(least)


def _count_spanning(code: Any, ends: Any, starts: Any, point: Any) -> Any:
    builder = code.builder
    total = cgutils.alloca_once_value(builder, WORDS([0] * LANES))
    with _spanning(code, ends, starts, point) as (inside, _):
        builder.store(builder.sub(builder.load(total), builder.sext(inside, WORDS)), total)
    return _intrinsic(builder, f"llvm.vector.reduce.add.v{LANES}i64", I64, builder.load(total))


def _least_spanning(code: Any, ends: Any, starts: Any, point: Any) -> Any:
    builder = code.builder
    least = cgutils.alloca_once_value(builder, WORDS([LARGEST] * LANES))
    with _spanning(code, ends, starts, point) as (inside, words):
        lower = builder.and_(inside, builder.icmp_signed("<", words, builder.load(least)))
        builder.store(builder.select(lower, words, builder.load(least)), least)
    return _intrinsic(builder, f"llvm.vector.reduce.smin.v{LANES}i64", I64, builder.load(least))


@contextmanager
def _spanning(code: Any, ends: Any, starts: Any, point: Any) -> Iterator[tuple[Any, Any]]:
    """A loop over the ends, a vector at a time, with the lanes whose interval spans the point."""
    builder, count, points = code.builder, code.length_of(ends), _spread(code.builder, point)
    first_end, first_start = code.run_of(ends, I64, I64(0), count), code.run_of(starts, I64, I64(0), count)
    with cgutils.for_range_slice(builder, I64(0), count, I64(LANES)) as (offset, _):
        words = _words(code, first_end, offset, count, points)
        begun = builder.icmp_signed("<=", _words(code, first_start, offset, count, points), points)
        yield builder.and_(begun, builder.icmp_signed(">", words, points)), words


def _expect(item: Any, code: Any, array: Any, index: Any) -> None:
    address = code.builder.gep(code.fixed(array, DATA, item.as_pointer()), [index])
    word = code.builder.bitcast(address, I64.as_pointer())
    for_reading, keep_close, is_data = I32(0), I32(3), I32(1)
    _intrinsic(code.builder, "llvm.prefetch.p0", ir.VoidType(), word, for_reading, keep_close, is_data)


def _clear(code: Any, array: Any) -> None:
    length = code.length_of(array)
    cgutils.memset(code.builder, code.run_of(array, F32, I64(0), length), code.builder.mul(length, I64(4)), 0)


def _add_scaled(
    code: Any, array: Any, start: Any, source: Any, source_start: Any, count: Any, scale: Any
) -> None:
    builder, scale = code.builder, code.builder.fptrunc(scale, F32)
    target, source = code.run_of(array, F32, start, count), code.run_of(source, F32, source_start, count)
    for kind, begin, end, step in _whole_and_tail(builder, count):
        factor = _spread(builder, scale) if kind is SINGLES else scale
        with cgutils.for_range_slice(builder, begin, end, step) as (offset, _):
            added = builder.fmul(factor, _singles(code, source, offset, kind))
            total = builder.fadd(_singles(code, target, offset, kind), added)
            code.tag(builder.store(total, _at(builder, target, offset, kind), align=4), F32)


def _dot(code: Any, array: Any, start: Any, other: Any, other_start: Any, count: Any) -> Any:
    builder = code.builder
    left, right = code.run_of(array, F32, start, count), code.run_of(other, F32, other_start, count)
    result = SINGLES([0.0] * LANES)
    for kind, begin, end, step in _whole_and_tail(builder, count):
        total = cgutils.alloca_once_value(builder, result)
        with cgutils.for_range_slice(builder, begin, end, step) as (offset, _):
            product = builder.fmul(_singles(code, left, offset, kind), _singles(code, right, offset, kind))
            builder.store(builder.fadd(builder.load(total), product), total)
        result = _halved_to_one(builder, builder.load(total)) if kind is SINGLES else builder.load(total)
    return builder.fpext(result, ir.DoubleType())


def _halved_to_one(builder: Any, lanes: Any) -> Any:
    while half := lanes.type.count // 2:
        low, high = (ir.VectorType(I32, half)(list(range(first, first + half))) for first in (0, half))
        lanes = builder.fadd(
            builder.shuffle_vector(lanes, lanes, low), builder.shuffle_vector(lanes, lanes, high)
        )
    return builder.extract_element(lanes, I32(0))


def _whole_and_tail(builder: Any, count: Any) -> list[tuple[Any, Any, Any, Any]]:
    whole = builder.and_(count, I64(-LANES))
    return [(SINGLES, I64(0), whole, I64(LANES)), (F32, whole, count, I64(1))]


def _words(code: Any, first: Any, offset: Any, count: Any, padding: Any) -> Any:
    """One vector of a run of words, with `padding` in the lanes past its end."""
    builder = code.builder
    left = builder.trunc(builder.sub(count, offset), I32)
    inside = builder.icmp_signed("<", ir.VectorType(I32, LANES)(list(range(LANES))), _spread(builder, left))
    pointer = _at(builder, first, offset, WORDS)
    loaded = _intrinsic(builder, f"llvm.masked.load.v{LANES}i64.p0", WORDS, pointer, I32(8), inside, padding)
    return code.tag(loaded, I64)


def _singles(code: Any, first: Any, offset: Any, kind: Any) -> Any:
    return code.tag(code.builder.load(_at(code.builder, first, offset, kind), align=4), F32)


def _at(builder: Any, first: Any, offset: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(first, [offset], inbounds=True), kind.as_pointer())


def _spread(builder: Any, value: Any) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, LANES)(ir.Undefined), value, I32(0))
    return builder.shuffle_vector(one, one, ir.VectorType(I32, LANES)([0] * LANES))


def _intrinsic(builder: Any, name: str, returned: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(returned, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


VECTOR_METHODS: dict[object, Callable[..., Any]] = {
    Int64s.find: _find,
    Int64s.minimum: _minimum,
    Ring.count_spanning: _count_spanning,
    Ring.least_spanning: _least_spanning,
    Int64s.expect: partial(_expect, I64),
    Bytes.expect: partial(_expect, ir.IntType(8)),
    Floats.clear: _clear,
    Floats.add_scaled: _add_scaled,
    Floats.dot: _dot,
}
