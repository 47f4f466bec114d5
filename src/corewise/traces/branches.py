"""A branch's kind, which ChampSim's records give only through the registers that it uses."""

from corewise.traces.trace import (
    BRANCH_SHIFT,
    FLAGS,
    INSTRUCTION_POINTER,
    STACK_POINTER,
)

NOT_A_BRANCH, JUMP, CALL, INDIRECT_JUMP, INDIRECT_CALL, RETURN, CONDITIONAL, OTHER_BRANCH = range(8)
_STACK, _FLAGS, _IP, GENERAL = 1, 2, 4, 8


def registers_used(four_registers: int) -> int:
    """A bit for each special register among four packed bytes, and `GENERAL` for any other."""
    used = 0
    for shift in range(0, 32, 8):
        register = four_registers >> shift & 255
        if register == STACK_POINTER:
            used |= _STACK
        elif register == FLAGS:
            used |= _FLAGS
        elif register == INSTRUCTION_POINTER:
            used |= _IP
        elif register != 0:
            used |= GENERAL
    return used


def branch_kind(registers: int, shape: int) -> int:
    written, read = registers_used(registers), registers_used(registers >> 32)
    moves_stack = written & _STACK != 0
    if not written & _IP:
        return OTHER_BRANCH if shape >> BRANCH_SHIFT & 1 else NOT_A_BRANCH
    if read & ~_IP == 0:
        return JUMP
    if read == GENERAL:
        return INDIRECT_JUMP
    if read & (_STACK | _IP) == _IP and not moves_stack:
        return CONDITIONAL
    if moves_stack and read & ~GENERAL == _STACK | _IP:
        return INDIRECT_CALL if read & GENERAL else CALL
    if moves_stack and read & (_STACK | _IP) == _STACK:
        return RETURN
    return OTHER_BRANCH
