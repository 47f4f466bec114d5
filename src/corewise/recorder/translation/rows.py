"""An instruction as a trace shows it, in the conventions of ChampSim's tracer."""

from iced_x86 import Code, FlowControl, Instruction, InstructionInfo, Register, RegisterExt

from corewise.recorder.log import Kind, Operand, Row
from corewise.recorder.translation.operands import READS, WRITES
from corewise.traces.trace import (
    BRANCH_SHIFT,
    FLAGS,
    INSTRUCTION_POINTER,
    LOADS_SHIFT,
    STACK_POINTER,
    STORES_SHIFT,
    TAKEN_SHIFT,
)

_MOST_WRITTEN, _MOST_READ = 2, 4
# ChampSim takes a jump that reads no register for a direct one, so one through a global reads this.
_SOME_MEMORY = 27
_PIN_NUMBERS = 10, 9, 8, 7, 6, 5, 4, 3, *range(11, 19)  # From rax on, in the order of their encoding.
_FULL_NUMBERS = {
    first + place: number
    for first, numbers in {
        Register.RAX: _PIN_NUMBERS,
        Register.ZMM0: range(32, 64),
        Register.K0: range(64, 72),
        Register.ST0: range(72, 80),
        Register.MM0: range(80, 88),
    }.items()
    for place, number in enumerate(numbers)
}
_NUMBERS = [_FULL_NUMBERS.get(RegisterExt.full_register(each), 0) for each in range(Register.TMM7 + 1)]  # type: ignore[arg-type]
_LOADS = {
    **dict.fromkeys([Kind.LOAD, Kind.UNREAD_LOAD, Kind.GATHER, Kind.COPY, Kind.SCAN, Kind.FETCH], 1),
    Kind.COMPARE: 2,
}
_STORING = {Kind.STORE, Kind.MASKED_STORE, Kind.OPAQUE_STORE, Kind.SCATTER, Kind.COPY, Kind.FILL}


def row_of(instruction: Instruction, info: InstructionInfo, operands: list[Operand]) -> Row:
    read: dict[int, None] = {}
    written: dict[int, None] = {}
    for used in info.used_registers():
        if number := _NUMBERS[used.register]:
            access = used.access
            if access in READS:
                read[number] = None
            if access in WRITES:
                written[number] = None
    sources = [*read, FLAGS] if instruction.rflags_read else [*read]
    destinations = [*written, FLAGS] if instruction.rflags_modified else [*written]
    shape = 0
    for operand in operands:
        shape += _LOADS.get(operand.kind, 0) << LOADS_SHIFT | (operand.kind in _STORING) << STORES_SHIFT  # type: ignore[call-overload]
    flow, not_taken_ip = instruction.flow_control, 0
    if flow != FlowControl.NEXT and instruction.code != Code.SYSCALL:
        general = [number for number in sources if number not in (STACK_POINTER, FLAGS)] or [_SOME_MEMORY]
        jump, call = [INSTRUCTION_POINTER], [INSTRUCTION_POINTER, STACK_POINTER]
        if branch := {
            FlowControl.CONDITIONAL_BRANCH: (jump + sources, jump + destinations),
            FlowControl.UNCONDITIONAL_BRANCH: ([], jump),
            FlowControl.INDIRECT_BRANCH: (general, jump),
            FlowControl.CALL: (call, call),
            FlowControl.INDIRECT_CALL: (call + general, call),
            FlowControl.RETURN: ([STACK_POINTER], call),
        }.get(flow):
            sources, destinations = branch
            not_taken_ip = instruction.next_ip if flow == FlowControl.CONDITIONAL_BRANCH else 0
            shape |= 1 << BRANCH_SHIFT | (not not_taken_ip) << TAKEN_SHIFT
    registers = bytes(destinations[:_MOST_WRITTEN]).ljust(4, b"\0") + bytes(sources[:_MOST_READ])
    return Row(instruction.ip, int.from_bytes(registers, "little"), shape, not_taken_ip, operands)
