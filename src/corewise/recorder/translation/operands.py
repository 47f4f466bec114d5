"""An instruction's memory operands, each with the code that logs it."""

from functools import lru_cache
from typing import NamedTuple

from iced_x86 import Code, Instruction, MemorySizeExt, Mnemonic, OpAccess, Register, RegisterExt, UsedMemory

from corewise.jit.arrays import wrapped
from corewise.recorder import log
from corewise.recorder.log import VECTOR_WORDS, Kind, Operand
from corewise.recorder.translation import arena
from corewise.recorder.translation.assembler import (
    EAX,
    RAX,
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
    spill,
    spill_slot,
    store,
    store_number,
)
from corewise.traces.trace import MOST_ACCESSES, WORD_BYTES, Form

READS = {OpAccess.READ, OpAccess.COND_READ, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE}
WRITES = {OpAccess.WRITE, OpAccess.COND_WRITE, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE}
SCRATCH = RAX, RCX

_VECTOR_BYTES = VECTOR_WORDS * WORD_BYTES
_MOST_STORES = 2  # What a ChampSim record holds.
_VECTOR_MASKED = {Mnemonic.VMASKMOVPS, Mnemonic.VMASKMOVPD, Mnemonic.VPMASKMOVD, Mnemonic.VPMASKMOVQ}
_SEGMENTS = {Register.FS: log.FS, Register.GS: log.GS}
_STRINGS = {
    getattr(Mnemonic, f"{name}{size}"): kind
    for name, kind in {
        **{"MOVS": Kind.COPY, "STOS": Kind.FILL},
        **{"CMPS": Kind.COMPARE, "SCAS": Kind.SCAN, "LODS": Kind.FETCH},
    }.items()
    for size in "BWDQ"
}


class Probe(NamedTuple):
    """The code has `SCRATCH` spilled. Only `reading` can fault, and it runs just after `before`."""

    operand: Operand
    before: bytes
    reading: bytes = b""
    after: bytes = b""


def is_repeated(instruction: Instruction) -> bool:
    return instruction.is_string_instruction and (instruction.has_rep_prefix or instruction.has_repne_prefix)


def probes_of(instruction: Instruction, used: list[UsedMemory], word: int) -> list[Probe]:
    """Loads, and then stores. They log from the block's `word`-th word on."""
    if is_repeated(instruction):
        kind = _STRINGS.get(instruction.mnemonic)
        return [_string(kind, MemorySizeExt.size(instruction.memory_size), word)] if kind else []
    loads = [(memory, False) for memory in used if memory.access in READS][:MOST_ACCESSES]
    stores = [(memory, True) for memory in used if memory.access in WRITES][:_MOST_STORES]
    probes: list[Probe] = []
    for memory, is_store in loads + stores:
        if memory.index != Register.AL:  # That of xlat, which no other instruction can use.
            probes.append((_lanes if memory.vsib_size else _plain)(instruction, memory, is_store, word))
            word += probes[-1].operand.words
    return probes


def _plain(instruction: Instruction, memory: UsedMemory, is_store: bool, word: int) -> Probe:
    size, segment, index = MemorySizeExt.size(memory.memory_size), memory.segment, memory.index
    segment = segment if segment in _SEGMENTS else Register.NONE
    before = _address(memory, index) + _log_address(word, RegisterExt.full_register(index))
    is_masked = instruction.op_mask or instruction.mnemonic in _VECTOR_MASKED
    is_ordinary = size in (1, 2, 4) or WORD_BYTES <= size <= _VECTOR_BYTES
    if not is_store and (is_masked or not is_ordinary):
        return Probe(_operand(Kind.UNREAD_LOAD, size, 0, memory), before)
    if not is_store:
        reading = _log_data(word + 2, 0, min(size, WORD_BYTES), segment)
        return Probe(_operand(Kind.LOAD, size, 1, memory), before, reading)
    if is_masked:
        operand = _operand(Kind.MASKED_STORE, size, 2 * VECTOR_WORDS, memory)
        return Probe(operand, before + _rehearsal(instruction, word + 2))
    if not is_ordinary:
        return Probe(_operand(Kind.OPAQUE_STORE, size, 0, memory), before)
    piece, after = min(size, WORD_BYTES), load(RCX, At(arena.LOG_END))
    offsets = [*range(0, size - piece, piece), size - piece]
    for place, offset in enumerate(offsets, word + 2):
        after += load(RAX, _logged(word)) + _log_data(place, offset, piece, segment)
    return Probe(_operand(Kind.STORE, size, len(offsets), memory), before, after=after)


def _rehearsal(instruction: Instruction, word: int) -> bytes:
    """Where the two results agree, the store wrote. Reading its destination back could fault instead."""
    code, rehearsal = b"", instruction.copy()
    rehearsal.memory_base = rehearsal.memory_index = rehearsal.segment_prefix = Register.NONE
    rehearsal.memory_displacement, rehearsal.memory_displ_size, rehearsal.memory_index_scale = (
        arena.SCRATCH,
        8,
        1,
    )
    stage = [
        At(arena.SCRATCH + WORD_BYTES * each) for each in range(VECTOR_WORDS)
    ]  # Aligned, unlike the log.
    for first, background in (word, 0), (word + VECTOR_WORDS, -1):
        code += b"".join(store_number(each, background) for each in stage) + encoded(rehearsal)
        code += b"".join(
            load(RAX, each) + store(_logged(place), RAX) for place, each in enumerate(stage, first)
        )
    return code


def _lanes(instruction: Instruction, memory: UsedMemory, is_store: bool, word: int) -> Probe:
    size, data = MemorySizeExt.size(memory.memory_size), instruction.op_register(is_store)
    lanes = min(RegisterExt.size(memory.index) // memory.vsib_size, RegisterExt.size(data) // size)
    vectors = [memory.index, data] if is_store else [memory.index]
    code = _address(memory, Register.NONE) + _log_address(word, Register.NONE)
    if instruction.op_mask:
        code += assemble(Code.VEX_KMOVW_R32_KR, EAX, instruction.op_mask)
        save, first = Code.EVEX_VMOVDQU64_ZMMM512_K1Z_ZMM, Register.ZMM0
    else:
        save, first = Code.VEX_VMOVDQU_YMMM256_YMM, Register.YMM0
        signs = Code.VEX_VMOVMSKPS_R32_YMM if size == 4 else Code.VEX_VMOVMSKPD_R32_YMM
        code += assemble(signs, EAX, first + RegisterExt.number(instruction.op2_register))
    code += store(_logged(word + 1), RAX)
    for place, vector in enumerate(vectors):
        code += assemble(save, _logged(word + 2 + place * VECTOR_WORDS), first + RegisterExt.number(vector))
    operand = _operand(Kind.SCATTER if is_store else Kind.GATHER, size, len(vectors) * VECTOR_WORDS, memory)
    return Probe(operand._replace(lanes=lanes, index_size=memory.vsib_size), code)


def _string(kind: Kind, size: int, word: int) -> Probe:
    def logging(first: int, *registers: int) -> bytes:
        stores = (store(_logged(place), register) for place, register in enumerate(registers, first))
        return load(RCX, At(arena.LOG_END)) + b"".join(stores)

    operand = Operand(kind, size, log.STRING_WORDS, form=Form.POINTER)
    return Probe(operand, logging(word, RSI, RDI, RAX), after=logging(word + 3, RSI, RDI))


def _operand(kind: Kind, size: int, data_words: int, memory: UsedMemory) -> Operand:
    displacement, segment = _displacement(memory), _SEGMENTS.get(memory.segment, log.NO_SEGMENT)
    if memory.index:
        form = Form.INDEXED
    elif segment or not memory.base:
        form = Form.GLOBAL
    else:
        form = Form.STACK if memory.base == RSP else Form.FIELD if displacement else Form.POINTER
    return Operand(
        kind, size, 2 + data_words, displacement, memory.scale if memory.index else 0, form, segment
    )


def _displacement(memory: UsedMemory) -> int:
    if memory.base or memory.index:
        return wrapped(memory.displacement, 32)
    return memory.displacement_i64


def _address(memory: UsedMemory, index: int) -> bytes:
    """Into rax, without the segment's base."""
    if memory.base or index:
        return address_of(RAX, At(_displacement(memory), memory.base, index, memory.scale if index else 1))
    return set_to(RAX, _displacement(memory))


@lru_cache(4096)
def _log_address(word: int, index: int) -> bytes:
    """Leaves the address in rax, and the log's end in rcx."""
    code = load(RCX, At(arena.LOG_END)) + store(_logged(word), RAX)
    if index in SCRATCH:
        return (
            code + load(RAX, At(spill_slot(index))) + store(_logged(word + 1), RAX) + load(RAX, _logged(word))
        )
    return code + (store(_logged(word + 1), index) if index else store_number(_logged(word + 1), 0))


@lru_cache(4096)
def _log_data(word: int, offset: int, size: int, segment: int) -> bytes:
    return load_bytes(RAX, At(offset, RAX, segment=segment), size) + store(_logged(word), RAX)


def _logged(word: int) -> At:
    return At(WORD_BYTES * word, RCX)


SPILL, RESTORE = spill(*SCRATCH), restore(*SCRATCH)
