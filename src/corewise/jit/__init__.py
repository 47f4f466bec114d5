"""Typed Python classes that run at the speed of C. docs/architecture.md explains how."""

from corewise.jit.arrays import Array, Bytes, Doubles, Floats, Int32s, Int64s, Ints, Ring
from corewise.jit.components import can_remember, compiled, component
from corewise.jit.declarations import inline, interface, out_of_line
from corewise.jit.storage import storage_bits, storage_bytes

__all__ = [
    "Array",
    "Bytes",
    "Doubles",
    "Floats",
    "Int32s",
    "Int64s",
    "Ints",
    "Ring",
    "can_remember",
    "compiled",
    "component",
    "inline",
    "interface",
    "out_of_line",
    "storage_bits",
    "storage_bytes",
]
