"""An instruction as the core needs it, packed in one word the first time that it runs."""

from corewise.jit import inline
from corewise.traces.branches import CONDITIONAL, GENERAL, NOT_A_BRANCH, branch_kind, registers_used
from corewise.traces.trace import INSTRUCTION_POINTER, LOADS_SHIFT, STACK_POINTER, STORES_SHIFT, TAKEN_SHIFT

# The low half holds four source registers. The registers written are a word of their own.
_WRITES, _LOADS, _STORES, _KIND, _TAKEN, _DECODED = 32, 36, 40, 44, 48, 49
# Takes the result of an instruction that has none. It is not register 0, which absent sources read.
NOWHERE = 256


def decoded(registers: int, shape: int) -> tuple[int, int]:
    """The operation, and the registers that it writes, packed in 16 bits each."""
    kind = branch_kind(registers, shape)
    loads, stores = shape >> LOADS_SHIFT & 255, shape >> STORES_SHIFT & 255
    # The decoder tracks the stack pointer through pushes, pops, calls and constant changes.
    tracks_stack = kind != NOT_A_BRANCH or loads + stores > 0 or not registers_used(registers >> 32) & GENERAL
    written, writes, sets_ip = NOWHERE * 0x0001000100010001, 0, False
    for shift in range(0, 32, 8):
        register = registers >> shift & 255
        sets_ip |= register == INSTRUCTION_POINTER
        if register != 0 and not (register == STACK_POINTER and tracks_stack):
            written ^= (register ^ NOWHERE) << 16 * writes
            writes += 1
    taken = sets_ip and (kind < CONDITIONAL or shape >> TAKEN_SHIFT & 1 != 0)
    counts = writes << _WRITES | loads << _LOADS | stores << _STORES
    return registers >> 32 & 0xFFFFFFFF | counts | kind << _KIND | taken << _TAKEN | 1 << _DECODED, written


@inline
def source_at(operation: int, position: int) -> int:
    return operation >> 8 * position & 255


@inline
def destination_at(written: int, position: int) -> int:
    return written >> 16 * position & 0xFFFF


@inline
def writes_of(operation: int) -> int:
    return operation >> _WRITES & 15


@inline
def loads_of(operation: int) -> int:
    return operation >> _LOADS & 15


@inline
def stores_of(operation: int) -> int:
    return operation >> _STORES & 15


@inline
def kind_of(operation: int) -> int:
    return operation >> _KIND & 15


@inline
def is_taken(operation: int) -> bool:
    return operation >> _TAKEN & 1 != 0
