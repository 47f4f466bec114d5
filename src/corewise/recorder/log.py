"""What translated code writes to the log, and the static facts that explain it.

A block that ran gives a header, `first row << COUNT_BITS | instructions`, and then the words of each of
their operands. A negative header is an `Event` of the allocator.
"""

import enum
from typing import NamedTuple

COUNT_BITS = 6
MOST_BLOCK_INSTRUCTIONS = (1 << COUNT_BITS) - 1
VECTOR_WORDS = 8


class Kind(enum.IntEnum):
    """An operand logs its address and its index register, and then what is said here."""

    LOAD = 0  # The first word of the data.
    UNREAD_LOAD = 1  # Nothing: reading it might fault where the instruction does not.
    STORE = 2  # All the data. A last word that would overhang is moved back.
    MASKED_STORE = 3  # The same store over a vector of zeros, and over a vector of ones.
    OPAQUE_STORE = 4  # Nothing: the recorder reads the memory afterwards.
    # In place of the index register, a bit for each active lane.
    GATHER = 5  # The vector of indices.
    SCATTER = 6  # The vector of indices, and that of the data.
    # Repeated string instructions log rsi, rdi and rax, and then rsi and rdi as they are afterwards.
    COPY = 7
    FILL = 8
    COMPARE = 9
    SCAN = 10
    FETCH = 11


STRING_WORDS = 5


class Operand(NamedTuple):
    kind: int
    size: int
    words: int
    displacement: int = 0
    scale: int = 0
    form: int = 0
    segment: int = 0
    lanes: int = 0
    index_size: int = 0


KIND, SIZE, WORDS, DISPLACEMENT, SCALE, FORM, SEGMENT, LANES, INDEX_SIZE, OPERAND_WORDS = range(10)
NO_SEGMENT, FS, GS = range(3)


class Row(NamedTuple):
    """`ip`, `registers` and `shape` are the three words of a trace's instruction."""

    ip: int
    registers: int
    shape: int
    not_taken_ip: int  # Zero unless it is a conditional branch.
    operands: list[Operand]


class Event(enum.IntEnum):
    """An entry logs rsp, the return address, rdi, rsi and rdx; a return logs rax and the out-parameter."""

    RETURN = -1
    SIZE_FIRST = -2
    SIZE_SECOND = -3
    COUNT_AND_SIZE = -4
    OUT_PARAMETER = -5


ENTRY_WORDS, RETURN_WORDS = 6, 3


def event_words(event: int) -> int:
    return RETURN_WORDS if event == Event.RETURN else ENTRY_WORDS


ALLOCATORS = {
    **dict.fromkeys(["malloc", "valloc"], Event.SIZE_FIRST),
    # C++'s operator new and new[]: plain, nothrow and aligned.
    **{
        name + form: Event.SIZE_FIRST
        for name in ("_Znwm", "_Znam")
        for form in ("", "RKSt9nothrow_t", "St11align_val_t")
    },
    **dict.fromkeys(["realloc", "memalign", "aligned_alloc"], Event.SIZE_SECOND),
    "calloc": Event.COUNT_AND_SIZE,
    "posix_memalign": Event.OUT_PARAMETER,
}
