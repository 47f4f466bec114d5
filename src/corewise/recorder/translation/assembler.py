"""iced-x86's encoder, with a cache."""

from functools import lru_cache
from typing import Any, NamedTuple

from iced_x86 import Code, Encoder, Instruction, MemoryOperand, Register

from corewise.jit.arrays import wrapped
from corewise.recorder.translation import arena

RAX, RCX, RDX, RBX = Register.RAX, Register.RCX, Register.RDX, Register.RBX
RSP, RSI, RDI = Register.RSP, Register.RSI, Register.RDI
EAX = Register.EAX


class At(NamedTuple):
    displacement: int
    base: int = Register.NONE
    indexed_by: int = Register.NONE
    scale: int = 1
    segment: int = Register.NONE


class Immediate(NamedTuple):
    value: int


def encoded(instruction: Instruction) -> bytes:
    """As if it lay at address 0."""
    encoder = Encoder(64)
    encoder.encode(instruction, 0)
    return encoder.take_buffer()


@lru_cache(1 << 16)
def assemble(code: int, *operands: int | At | Immediate) -> bytes:
    """A plain number among the operands is a register."""
    typed = [_typed(code, operand) for operand in operands]
    create = getattr(Instruction, "_".join(["create", *(kind for kind, _ in typed)]))
    return encoded(create(code, *(value for _, value in typed)))


def _typed(code: int, operand: Any) -> tuple[str, object]:
    if isinstance(operand, At):
        displacement, base, index, scale, segment = operand
        # A size of 1 lets the encoder choose, which it can do only with a base.
        size = 1 if base else 4 if Register.EAX <= index <= Register.R15D else 8
        return "mem", MemoryOperand(base, index, scale, displacement, size, False, segment)  # type: ignore[arg-type]
    if isinstance(operand, Immediate):
        return "i64" if code == Code.MOV_R64_IMM64 else "i32", operand.value
    return "reg", operand


@lru_cache(256)
def skip(code: int, size: int) -> bytes:
    """A branch over the next so many bytes."""
    length = len(encoded(Instruction.create_branch(code, 0)))  # type: ignore[arg-type]
    return encoded(Instruction.create_branch(code, length + size))  # type: ignore[arg-type]


def load(register: int, source: At) -> bytes:
    return assemble(Code.MOV_R64_RM64, register, source)


def load_bytes(register: int, source: At, size: int) -> bytes:
    """Zero-extended. `size` is 1, 2, 4 or 8."""
    if size == 4:
        return assemble(Code.MOV_R32_RM32, register - RAX + EAX, source)
    return assemble(
        {1: Code.MOVZX_R64_RM8, 2: Code.MOVZX_R64_RM16, 8: Code.MOV_R64_RM64}[size], register, source
    )


def store(destination: At, register: int) -> bytes:
    return assemble(Code.MOV_RM64_R64, destination, register)


def store_number(destination: At, number: int) -> bytes:
    return assemble(Code.MOV_RM64_IMM32, destination, Immediate(number))


def set_to(register: int, number: int) -> bytes:
    return assemble(Code.MOV_R64_IMM64, register, Immediate(wrapped(number, 64)))


def address_of(register: int, source: At) -> bytes:
    return assemble(Code.LEA_R64_M, register, source)


def spill_slot(register: int) -> int:
    return arena.SPILLS + 8 * (register - RAX)


@lru_cache
def spill(*registers: int) -> bytes:
    return b"".join(store(At(spill_slot(register)), register) for register in registers)


@lru_cache
def restore(*registers: int) -> bytes:
    return b"".join(load(register, At(spill_slot(register))) for register in registers)


def unless_rcx_is_zero(code: bytes) -> bytes:
    return skip(Code.JRCXZ_REL8_64, len(code)) + code


def if_rcx_is_zero(code: bytes) -> bytes:
    return unless_rcx_is_zero(skip(Code.JMP_REL8_64, len(code))) + code


BREAKPOINT = assemble(Code.INT3)
JUMP = skip(Code.JMP_REL32_64, 0)  # Its last four bytes are the distance.
