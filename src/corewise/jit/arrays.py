"""The flat arrays that components hold, as Python runs them. Compiled code does exactly the same."""

import operator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

LANES = 16
MOST_ITEMS = 1 << 28
# The slots through which compiled code sees an array.
DATA, LENGTH, MASK, BIAS = range(4)


class Array[Item: (int, float)]:
    """Items read as Python numbers whatever their width. A negative index is out of range."""

    dtype: ClassVar[type[np.generic]]

    def __init__(self, length: int, fill: float = 0) -> None:
        if not 0 <= length <= MOST_ITEMS:
            raise ValueError(f"an array holds 0 to {MOST_ITEMS:,} items, not {length:,}")
        self._adopt(_aligned(length, self.dtype))
        if fill:
            self.values[:] = fill

    @classmethod
    def over(cls, values: NDArray[Any]) -> Self:
        """An array that shares its memory with `values`."""
        if values.dtype != cls.dtype or values.ndim != 1 or not values.flags.c_contiguous:
            raise TypeError(f"{cls.__name__} needs a flat array of {cls.dtype.__name__}")
        array = cls(0)
        array._adopt(values)
        return array

    def _adopt(self, values: NDArray[Any]) -> None:
        self.values = values
        self._items: Any = values.data

    @property
    def storage_bits(self) -> int:
        return self.values.nbytes * 8

    def slots(self) -> tuple[int, int, int, int]:
        return self.values.ctypes.data, len(self), len(self) - 1, 0

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: int) -> Item:
        # Plain Python policies read items in their hooks, so the common case makes no call.
        item: Item = self._items[index if 0 <= index < len(self._items) else self._checked(index)]
        return item

    def __setitem__(self, index: int, value: Item) -> None:
        self._items[self._checked(index)] = value

    def _checked(self, index: int) -> int:
        if not 0 <= index < len(self._items):
            raise IndexError("index out of range")
        return index

    def _part(self, start: int, count: int) -> NDArray[Any]:
        if start < 0 or not 0 <= count <= len(self) - start:
            raise IndexError("index out of range")
        return self.values[start : start + count]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_items"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._adopt(_aligned(len(state["values"]), self.dtype))
        self.values[:] = state["values"]


def _aligned(length: int, dtype: type[np.generic]) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = length * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype)


class Bytes(Array[int]):
    dtype = np.uint8

    def __setitem__(self, index: int, value: int) -> None:
        super().__setitem__(index, operator.index(value) & 255)

    def expect(self, index: int) -> None:
        """As for `Int64s`."""


class Int32s(Array[int]):
    dtype = np.int32

    def __setitem__(self, index: int, value: int) -> None:
        super().__setitem__(index, wrapped(value, 32))


class Int64s(Array[int]):
    dtype = np.int64

    def __setitem__(self, index: int, value: int) -> None:
        super().__setitem__(index, wrapped(value, 64))

    def find(self, value: int, start: int, count: int) -> int:
        """The first index of `value` among `count` items from `start`, or -1."""
        items = self._part(start, count).tolist()
        return start + int(items.index(value)) if value in items else -1

    def minimum(self, start: int, count: int) -> int:
        return int(self._part(start, count).min(initial=(1 << 63) - 1))

    def expect(self, index: int) -> None:
        """Have the host start to bring an item into its own cache. Any index is harmless."""


class Ints(Int64s):
    """A hardware table: each item keeps only `bits` bits of what is stored in it."""

    def __init__(self, length: int, bits: int, fill: int = 0, signed: bool = True) -> None:
        if not 1 <= bits <= 64 - (not signed):
            raise ValueError(f"an item has 1 to 64 bits, or 63 without a sign, not {bits}")
        self.bits, self.signed = bits, signed
        super().__init__(length, wrapped(fill, bits, signed))

    @property
    def storage_bits(self) -> int:
        return len(self) * self.bits

    def slots(self) -> tuple[int, int, int, int]:
        mask, bias = (1 << self.bits) - 1, self.signed << self.bits - 1
        return self.values.ctypes.data, len(self), wrapped(mask, 64), wrapped(bias, 64)

    def __setitem__(self, index: int, value: int) -> None:
        self._items[self._checked(index)] = wrapped(value, self.bits, self.signed)


class Ring(Int64s):
    """Every index is taken modulo the length, which is the next power of two from `at_least`."""

    def __init__(self, at_least: int, fill: int = 0) -> None:
        super().__init__(1 << max(at_least - 1, 0).bit_length(), fill)

    def _checked(self, index: int) -> int:
        return index & len(self._items) - 1

    def count_spanning(self, starts: Ring, point: int) -> int:
        """The items are the ends of intervals. How many start by `point` and end after it."""
        return len(self._spanning(starts, point))

    def least_spanning(self, starts: Ring, point: int) -> int:
        """The least end of those that `count_spanning` counts."""
        return int(self._spanning(starts, point).min(initial=(1 << 63) - 1))

    def _spanning(self, starts: Ring, point: int) -> NDArray[Any]:
        ends: NDArray[Any] = self.values[(starts._part(0, len(self)) <= point) & (self.values > point)]
        return ends


class Floats(Array[float]):
    """Float32 items. Sums have a fixed order, so that every processor gives the same bits."""

    dtype = np.float32

    def clear(self) -> None:
        self.values[:] = 0

    def add_scaled(self, start: int, source: Floats, source_start: int, count: int, scale: float) -> None:
        """Add `scale` times a run of `source` to a run of this array. The two must not overlap."""
        self._part(start, count)[:] += np.float32(scale) * source._part(source_start, count)

    def dot(self, start: int, other: Floats, other_start: int, count: int) -> float:
        products = self._part(start, count) * other._part(other_start, count)
        whole = count - count % LANES
        lanes = products[:whole].reshape(-1, LANES).sum(axis=0)
        while len(lanes) > 1:
            lanes = lanes[: len(lanes) // 2] + lanes[len(lanes) // 2 :]
        total = lanes[0]
        for product in products[whole:]:
            total += product
        return float(total)


class Doubles(Array[float]):
    """Float64 items, for clocks and long sums."""

    dtype = np.float64


def wrapped(value: int, bits: int, signed: bool = True) -> int:
    bias = signed << bits - 1
    return (operator.index(value) + bias & (1 << bits) - 1) - bias
