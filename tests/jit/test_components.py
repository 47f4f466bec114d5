import copy
import pickle
from types import SimpleNamespace
from typing import Annotated

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corewise.jit import (
    Bytes,
    Floats,
    Int64s,
    Ints,
    Ring,
    can_remember,
    compiled,
    component,
    interface,
    storage_bits,
    storage_bytes,
)
from corewise.learning.hashing import mix

words = st.integers(-(2**63), 2**63 - 1)


@interface
class Transform:
    def apply(self, number: int) -> int:
        return number


@component
class Scale(Transform):
    factor: int

    def __init__(self, factor):
        self.factor = factor

    def apply(self, number: int) -> int:
        return number * self.factor


class PlainNegate(Transform):
    def apply(self, number):
        if number == 13:
            raise LookupError("unlucky")
        return -number


@component
class Bench:
    transform: Transform
    total: int
    narrow: Ints
    octets: Bytes
    recent: Annotated[Ring, 4]

    def __init__(self, transform, bits=5, signed=True):
        self.transform, self.narrow = transform, Ints(3, bits, signed=signed)
        self.octets, self.recent = Bytes(2), Ring(4)

    def add(self, number: int) -> int:
        self.total += self.transform.apply(number)
        self.recent[number] = self.total
        return self.total

    def keep(self, number: int) -> int:
        self.narrow[1] = self.octets[0] = number
        return self.narrow[1] ^ self.octets[0]

    def hashed(self, number: int) -> int:
        return mix(mix(1, number), number)

    def find(self, items: Int64s, value: int, start: int, count: int) -> int:
        return items.find(value, start, count)

    def minimum(self, items: Int64s, start: int, count: int) -> int:
        return items.minimum(start, count)

    def spanning(self, ends: Ring, starts: Ring, point: int) -> int:
        return ends.count_spanning(starts, point) << 8 | ends.least_spanning(starts, point) & 255

    def blend(self, left: Floats, right: Floats, count: int) -> float:
        left.add_scaled(1, right, 0, count, 0.3)
        return left.dot(0, right, 1, count)


def test_python_and_compiled_code_share_one_state():
    bench = Bench(Scale(3))
    compiled(bench.add)(2)
    bench.transform.factor = 10
    bench.add(1)
    assert compiled(bench.add)(7) == bench.total == bench.recent[3] == 86


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda item: pickle.loads(pickle.dumps(item))])
def test_a_copy_carries_on_by_itself(duplicate):
    bench = Bench(Scale(2))
    compiled(bench.add)(5)
    compiled(bench.keep)(17)
    twin = duplicate(bench)
    assert (compiled(twin.add)(2), twin.recent[1], twin.narrow[1]) == (14, 10, -15)
    assert (bench.total, bench.recent[2]) == (10, 0)


def test_a_plain_class_can_stand_behind_an_interface_and_raise_through_it():
    add = compiled(Bench(PlainNegate()).add)
    assert add(4) == -4
    with pytest.raises(LookupError, match="unlucky"):
        add(13)


@given(words, st.integers(1, 63), st.booleans())
def test_a_table_keeps_only_its_declared_bits(number, bits, signed):
    bench = Bench(Scale(1), bits, signed)
    assert compiled(bench.keep)(number) == Bench(Scale(1), bits, signed).keep(number)
    lowest = -(2 ** (bits - 1)) if signed else 0
    assert lowest <= bench.narrow[1] < lowest + 2**bits
    assert (bench.narrow[1] - number) % 2**bits == 0


@given(words)
def test_hashes_agree_although_they_overflow(number):
    bench = Bench(Scale(1))
    assert compiled(bench.hashed)(number) == bench.hashed(number)


@given(
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=1, max_size=70), st.integers(0, 30)
)
def test_the_intervals_that_span_a_point(intervals, point):
    bench, starts, ends = Bench(Scale(1)), Ring(len(intervals)), Ring(len(intervals))
    for place, interval in enumerate(intervals):
        starts[place], ends[place] = interval
    spanning = [end for start, end in intervals if start <= point < end]
    expected = len(spanning) << 8 | min(spanning, default=255)
    assert compiled(bench.spanning)(ends, starts, point) == bench.spanning(ends, starts, point) == expected


@given(st.lists(st.integers(-3, 30), min_size=1, max_size=70), st.data())
def test_vector_searches_agree_with_python(items, data):
    bench, array = Bench(Scale(1)), Int64s.over(np.array(items, np.int64))
    start = data.draw(st.integers(0, len(items) - 1))
    count = data.draw(st.integers(0, len(items) - start))
    assert compiled(bench.minimum)(array, start, count) == bench.minimum(array, start, count)
    for value in {*items, 99}:
        assert compiled(bench.find)(array, value, start, count) == bench.find(array, value, start, count)


@pytest.mark.parametrize("count", [0, 5, 16, 37, 128])
def test_float_sums_agree_to_the_bit(count):
    left, right = np.random.default_rng(count).normal(size=(2, 130)).astype(np.float32)
    bench, twin = Bench(Scale(1)), left.copy()
    dot = compiled(bench.blend)(Floats.over(left), Floats.over(right), count)
    assert dot == bench.blend(Floats.over(twin), Floats.over(right), count)
    assert np.array_equal(left, twin)


def test_storage_is_the_declared_bits_of_every_table():
    assert storage_bits(Bench(Scale(1), bits=5)) == 3 * 5 + 2 * 8 + 4 * 64


def test_only_code_that_stores_nothing_is_known_to_forget():
    assert not can_remember(Scale(2), ("apply",))
    assert can_remember(Bench(Scale(2)), ("keep",))
    assert can_remember(Bench(Scale(2)), ("blend",))
    assert can_remember(PlainNegate(), ("apply",))


@component
class Delegate:
    transform: Transform

    def __init__(self, transform):
        self.transform = transform

    def apply(self, number: int) -> int:
        return self.transform.apply(number)


@component
class Tally:
    total: int

    def __init__(self):
        pass

    def apply(self, number: int) -> int:
        self.total += number
        return self.total


def test_a_number_field_is_enough_to_remember():
    assert can_remember(Tally(), ("apply",))


def test_whatever_stands_behind_an_interface_may_remember():
    assert can_remember(Delegate(PlainNegate()), ("apply",))


@component
class Shifter:
    def __init__(self):
        pass

    def left(self, word: int, count: int) -> int:
        return word << count

    def right(self, word: int, count: int) -> int:
        word >>= count
        return word


@given(words, st.integers(0, 200))
def test_shifts_are_pythons_cut_to_a_word(word, count):
    shifter = Shifter()
    assert compiled(shifter.left)(word, count) == ((word << count) + 2**63) % 2**64 - 2**63
    assert compiled(shifter.right)(word, count) == word >> count


def test_a_plain_class_pays_for_arrays_wherever_it_keeps_them():
    helper = SimpleNamespace(table=Ints(10, 3), numpy=np)
    plain = SimpleNamespace(ways=[Ints(4, 8), Ints(4, 8)], by_name={"a": helper, "b": helper, "c": 1})
    assert storage_bits(plain) == 2 * 4 * 8 + 10 * 3


def test_registers_and_constants_leave_the_storage_known():
    helper = SimpleNamespace(table=Ints(10, 3), numpy=np)
    plain = SimpleNamespace(ways=[Ints(4, 8), Ints(4, 8)], by_name={"a": helper, "b": helper})
    plain.last, plain.offsets, plain.uses = 7, (1, 2), frozenset({"hints"})
    assert storage_bytes(plain) == 12


@pytest.mark.parametrize("table", [{}, {1: 2}, [0], {3}, np.zeros(4), [Ints(4, 8), SimpleNamespace(line=0)]])
def test_a_table_without_a_width_leaves_the_storage_unknown(table):
    assert storage_bytes(SimpleNamespace(counted=Ints(4, 8), helper=SimpleNamespace(table=table))) is None
