"""The fixed pieces of code that blocks are made of. They leave the flags and the stack alone."""

from functools import cache

from iced_x86 import Code, Register

from corewise.recorder.log import ENTRY_WORDS, RETURN_WORDS, Event
from corewise.recorder.translation import arena
from corewise.recorder.translation.assembler import (
    BREAKPOINT,
    JUMP,
    RAX,
    RCX,
    RDI,
    RDX,
    RSI,
    RSP,
    At,
    address_of,
    assemble,
    if_rcx_is_zero,
    load,
    load_bytes,
    restore,
    set_to,
    spill,
    store,
    store_number,
    unless_rcx_is_zero,
)
from corewise.recorder.translation.operands import RESTORE, SPILL
from corewise.traces.trace import WORD_BYTES

TRAP_UNLESS_RCX_IS_ZERO = unless_rcx_is_zero(BREAKPOINT)
_LOG_END = At(arena.LOG_END)


@cache
def charge(instructions: int) -> bytes:
    """Take them from the budget. Leaves rcx spilled, and zero unless the budget is now negative."""
    budget = At(arena.BUDGET)
    code = spill(RCX) + load(RCX, budget) + address_of(RCX, At(-instructions, RCX)) + store(budget, RCX)
    return code + load_bytes(RCX, At(arena.BUDGET + WORD_BYTES - 1), 1)


def commit(header: int, words: int) -> bytes:
    return (
        spill(RCX) + load(RCX, _LOG_END) + store_number(At(0, RCX), header) + _advance(words) + restore(RCX)
    )


@cache
def _advance(words: int) -> bytes:
    return address_of(RCX, At(WORD_BYTES * words, RCX)) + store(_LOG_END, RCX)


def difference_from(number: int) -> bytes:
    """Subtract it from rcx, by way of rax."""
    return set_to(RAX, -number) + address_of(RCX, At(0, RCX, RAX))


@cache
def allocator_entry(event: Event) -> bytes:
    code = SPILL + load(RAX, At(0, RSP)) + load(RCX, _LOG_END) + store_number(At(0, RCX), event)
    for word, register in enumerate((RSP, RAX, RDI, RSI, RDX), 1):
        code += store(At(WORD_BYTES * word, RCX), register)
    out = At(arena.OUT_PARAMETER)
    code += _advance(ENTRY_WORDS)
    code += store(out, RDI) if event == Event.OUT_PARAMETER else store_number(out, arena.OUT_PARAMETER)
    # The complement of one less is the negative, and changes no flag.
    code += address_of(RCX, At(WORD_BYTES - 1, RSP)) + assemble(Code.NOT_RM64, RCX)
    return code + store(At(arena.ALLOCATOR_STACK), RCX) + RESTORE


def _allocator_return() -> bytes:
    stack = At(arena.ALLOCATOR_STACK)
    logging = store(stack, RCX) + load(RCX, _LOG_END) + store_number(At(0, RCX), Event.RETURN)
    logging += store(At(WORD_BYTES, RCX), RAX) + load(RAX, At(arena.OUT_PARAMETER)) + load(RAX, At(0, RAX))
    logging += store(At(2 * WORD_BYTES, RCX), RAX) + _advance(RETURN_WORDS)
    return load(RCX, stack) + address_of(RCX, At(0, RSP, RCX)) + if_rcx_is_zero(logging)


# Each slot of the branch table heads a chain of candidates, which ends in a trap.
_LOOK_UP = load_bytes(RAX, At(arena.TARGET), 2) + assemble(
    Code.JMP_RM64, At(arena.BRANCH_TABLE, indexed_by=RAX, scale=WORD_BYTES)
)
DISPATCH = SPILL + _LOOK_UP
DISPATCH_RETURN = SPILL + _allocator_return() + _LOOK_UP
# Into rcx, which a system call overwrites anyway.
IS_SYSCALL_WATCHED = assemble(Code.MOVZX_R64_RM16, RCX, Register.AX) + load_bytes(
    RCX, At(arena.WATCHED_SYSCALLS, RCX), 1
)


def candidate(ip: int) -> bytes:
    """A link of such a chain. It ends in the jump to the next link, and must be followed by `ON_MATCH`."""
    return load(RCX, At(arena.TARGET)) + difference_from(ip) + unless_rcx_is_zero(JUMP)


ON_MATCH = RESTORE + JUMP
