"""The translation of one basic block. Its code can lie at any address."""

import enum
from collections.abc import Container
from typing import NamedTuple

from iced_x86 import (
    Code,
    Decoder,
    FlowControl,
    Instruction,
    InstructionInfoFactory,
    Mnemonic,
    OpKind,
    RegisterExt,
)

from corewise.jit.arrays import wrapped
from corewise.recorder.log import COUNT_BITS, Event, Row
from corewise.recorder.translation import arena, snippets
from corewise.recorder.translation.assembler import (
    BREAKPOINT,
    JUMP,
    RAX,
    RBX,
    RCX,
    RDI,
    RSI,
    RSP,
    At,
    address_of,
    assemble,
    encoded,
    load,
    load_bytes,
    restore,
    set_to,
    skip,
    spill,
    store,
)
from corewise.recorder.translation.operands import RESTORE, SCRATCH, SPILL, is_repeated, probes_of
from corewise.recorder.translation.rows import row_of

_INFO = InstructionInfoFactory()
_NEAR_BRANCHES = {
    *(Code.JMP_REL8_64, Code.JMP_REL32_64, Code.JMP_RM64, Code.CALL_REL32_64, Code.CALL_RM64),
    *(Code.RETNQ, Code.RETNQ_IMM16),
}
# They store too much to log.
_STATE_SAVES = {
    value for name, value in vars(Mnemonic).items() if name.startswith(("XSAVE", "FXSAVE", "FNSAVE"))
}


class Reason(enum.Enum):
    """Why translated code has stopped for the recorder."""

    UNTRANSLATED = enum.auto()
    INDIRECT_TARGET = enum.auto()
    STALE = enum.auto()
    BUDGET = enum.auto()
    START = enum.auto()
    NATIVE = enum.auto()  # The instruction has to run at its own address.


class Point(NamedTuple):
    """A place in translated code at which the program's own state can be recovered."""

    ip: int
    spilled: tuple[int, ...] = ()
    charged_ahead: int = 0  # Instructions taken from the budget that have not run.
    # What has been logged but not committed.
    header: int = 0
    words: int = 0
    inside_string: bool = False


class Source(NamedTuple):
    """All that a translation depends on. `first_row` is None outside the window."""

    ip: int
    code: bytes
    may_change: bool
    allocator: Event | None
    first_row: int | None


def block_length(ip: int, code: bytes, most_instructions: int, entries: Container[int]) -> int:
    """In bytes. Zero if the code does not start with a whole, known instruction."""
    length = 0
    for count, instruction in enumerate(Decoder(64, code, ip=ip)):
        if instruction.is_invalid or count == most_instructions or (count and ip + length in entries):
            break
        if _runs_natively(instruction):
            return length or instruction.len
        length += instruction.len
        if instruction.flow_control != FlowControl.NEXT:
            break
    return length


def _runs_natively(instruction: Instruction) -> bool:
    flow = instruction.flow_control
    if flow == FlowControl.NEXT:
        return instruction.mnemonic in _STATE_SAVES
    return flow != FlowControl.CONDITIONAL_BRANCH and instruction.code not in _NEAR_BRANCHES


class Block:
    """`exits`, `traps` and `points` go by the offset in `code` just after a jump or trap, or at a point."""

    def __init__(self, source: Source) -> None:
        self.code = bytearray()
        self.rows: list[Row] = []
        self.exits: dict[int, int] = {}
        self.traps: dict[int, tuple[Reason, Point]] = {}
        self.points = {0: Point(source.ip)}
        instructions = list(Decoder(64, source.code, ip=source.ip))
        self._source, self._ahead, self._words = source, len(instructions), 1
        if source.may_change:
            self._check_bytes()
        self.code += snippets.charge(self._ahead) + snippets.TRAP_UNLESS_RCX_IS_ZERO
        self.traps[len(self.code)] = Reason.BUDGET, Point(source.ip, (RCX,), self._ahead)
        self.code += restore(RCX)
        if source.allocator:
            self.code += snippets.allocator_entry(source.allocator)
        for instruction in instructions:
            self._translate(instruction)
            self._ahead -= 1
        if source.first_row is not None:
            self.code += snippets.commit(self._header(len(instructions)), self._words)
        self._leave(instructions[-1])

    def _check_bytes(self) -> None:
        ip, code, offset = self._source.ip, self._source.code, 0
        self.code += SPILL
        while offset < len(code):
            size = 1 << min((len(code) - offset).bit_length() - 1, 3)
            self.code += set_to(RCX, ip + offset)
            self.points[len(self.code)] = Point(ip, SCRATCH)
            self.code += load_bytes(RCX, At(0, RCX), size)
            self.code += snippets.difference_from(int.from_bytes(code[offset : offset + size], "little"))
            self.code += snippets.TRAP_UNLESS_RCX_IS_ZERO
            self.traps[len(self.code)] = Reason.STALE, Point(ip, SCRATCH)
            offset += size
        self.code += RESTORE

    def _translate(self, instruction: Instruction) -> None:
        if self._source.first_row is None:
            self._perform(instruction)
            return
        info = _INFO.info(instruction)
        probes = probes_of(instruction, info.used_memory(), self._words)
        for probe in probes:
            self.code += SPILL + probe.before
            if probe.reading:
                self._mark(instruction, *SCRATCH)
            self.code += probe.reading + RESTORE
        start = len(self.code)
        self._perform(instruction)
        for probe in probes:
            self.code += SPILL + probe.after + RESTORE if probe.after else b""
            self._words += probe.operand.words
        self.rows.append(row_of(instruction, info, [probe.operand for probe in probes]))
        if probes and is_repeated(instruction):
            self.points[start] = Point(
                instruction.ip, (), self._ahead, self._header(len(self.rows)), self._words, inside_string=True
            )

    def _perform(self, instruction: Instruction) -> None:
        """Its effect on registers and memory. A branch leaves its target for `_leave`."""
        flow = instruction.flow_control
        if _runs_natively(instruction):
            return
        if flow == FlowControl.NEXT and instruction.is_ip_rel_memory_operand:
            self._perform_with_base(instruction)
        elif flow == FlowControl.NEXT:
            self._mark(instruction)
            self.code += self._source.code[instruction.ip - self._source.ip :][: instruction.len]
        elif flow == FlowControl.RETURN:
            self._mark(instruction)
            self.code += assemble(Code.POP_RM64, At(arena.TARGET))
            self.code += address_of(RSP, At(instruction.immediate16, RSP)) if instruction.op_count else b""
        elif flow in (FlowControl.INDIRECT_BRANCH, FlowControl.INDIRECT_CALL):
            self._read_target(instruction)
        if flow in (FlowControl.CALL, FlowControl.INDIRECT_CALL):
            self.code += spill(RAX) + set_to(RAX, instruction.next_ip)
            self._mark(instruction, RAX)
            self.code += assemble(Code.PUSH_R64, RAX) + restore(RAX)

    def _perform_with_base(self, instruction: Instruction) -> None:
        """Its data are out of reach from here. The three registers can be encoded even beside ah."""
        named = {
            RegisterExt.full_register(instruction.op_register(each)) for each in range(instruction.op_count)
        }
        base, moved = next(each for each in (RSI, RDI, RBX) if each not in named), instruction.copy()
        moved.memory_base, moved.memory_displacement, moved.memory_displ_size = base, 0, 0
        self.code += spill(base) + set_to(base, instruction.ip_rel_memory_address)
        self._mark(instruction, base)
        self.code += encoded(moved) + restore(base)

    def _read_target(self, instruction: Instruction) -> None:
        if instruction.op0_kind == OpKind.REGISTER:
            self.code += store(At(arena.TARGET), instruction.op0_register)
            return
        self.code += spill(RCX)
        if instruction.is_ip_rel_memory_operand:
            self.code += set_to(RCX, instruction.ip_rel_memory_address)
            source = At(0, RCX)
        else:
            displacement = wrapped(instruction.memory_displacement, 32)
            source = At(
                displacement,
                instruction.memory_base,
                instruction.memory_index,
                instruction.memory_index_scale,
            )
        self._mark(instruction, RCX)
        self.code += load(RCX, source._replace(segment=instruction.segment_prefix))
        self.code += store(At(arena.TARGET), RCX) + restore(RCX)

    def _leave(self, last: Instruction) -> None:
        flow = last.flow_control
        if last.code == Code.SYSCALL and self._source.first_row is None:
            self.code += snippets.IS_SYSCALL_WATCHED + snippets.TRAP_UNLESS_RCX_IS_ZERO
            self.traps[len(self.code)] = Reason.NATIVE, Point(last.ip)
            self.points[len(self.code)] = Point(last.ip, charged_ahead=1)
            self.code += assemble(Code.SYSCALL)
            self.points[len(self.code)] = Point(last.next_ip)
            self._exit(last.next_ip)
        elif _runs_natively(last):
            self.code += BREAKPOINT
            self.traps[len(self.code)] = Reason.NATIVE, Point(last.ip)
        elif flow == FlowControl.NEXT:
            self._exit(last.next_ip)
        elif flow == FlowControl.CONDITIONAL_BRANCH:
            self.code += skip(last.code, len(JUMP))
            self._exit(last.next_ip)
            self._exit(last.near_branch_target)
        elif flow in (FlowControl.UNCONDITIONAL_BRANCH, FlowControl.CALL):
            self._exit(last.near_branch_target)
        else:
            self.code += snippets.DISPATCH_RETURN if flow == FlowControl.RETURN else snippets.DISPATCH

    def _exit(self, ip: int) -> None:
        self.code += JUMP
        self.exits[len(self.code)] = ip

    def _mark(self, instruction: Instruction, *spilled: int) -> None:
        header = self._header(len(self.rows)) if self.rows else 0
        self.points[len(self.code)] = Point(instruction.ip, spilled, self._ahead, header, self._words)

    def _header(self, instructions: int) -> int:
        return (self._source.first_row or 0) << COUNT_BITS | instructions
