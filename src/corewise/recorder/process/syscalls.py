"""Linux's x86-64 system calls, as far as they change the program's memory or control."""

import enum
import struct
from collections.abc import Iterator
from typing import NamedTuple

from corewise.recorder.process.mappings import ADDRESS_LIMIT, AddressSpace
from corewise.recorder.process.tracee import Tracee
from corewise.traces.trace import PAGE_BYTES

OPEN, CLOSE, MMAP, MPROTECT, MUNMAP, BRK, SIGACTION, SIGRETURN = 2, 3, 9, 10, 11, 12, 13, 15
MREMAP, MADVISE, SHMAT, PKEY_MPROTECT = 25, 28, 30, 329
_CLONE, _FORK, _VFORK, _EXECVE, _EXECVEAT, _CLONE3 = 56, 57, 58, 59, 322, 435
_POLL, _PPOLL, _EPOLL_WAITS = 7, 271, (232, 281, 441)
# The calls that return how many bytes they put in a buffer, and which argument that is.
_FILLED_ARGUMENT = {
    **dict.fromkeys([79, 318], 0),  # getcwd, getrandom
    # read, pread, recvfrom, msgrcv, getdents, readlink, listxattr, getdents64, mq_timedreceive
    **dict.fromkeys([0, 17, 45, 70, 78, 89, 194, 195, 196, 217, 243], 1),
    **dict.fromkeys([191, 192, 193, 267], 2),  # getxattr, readlinkat
}
_VECTOR_READS, _RECVMSG = (19, 295, 310, 327), 47

# The others can run in translated code, unseen, until the window opens.
WATCHED = (
    *(MMAP, MPROTECT, MUNMAP, BRK, MREMAP, SHMAT, PKEY_MPROTECT, SIGACTION, SIGRETURN),
    *(_CLONE, _FORK, _VFORK, _EXECVE, _EXECVEAT, _CLONE3),
)
_CLONE_THREAD = 1 << 16
_DISCARDING_ADVICE = 4, 9, 24
_ADDRESSES = range(1 << 16, ADDRESS_LIMIT)
# More than any structure of fixed size that a call fills in.
_STRUCTURE_BYTES = 512
_POLL_BYTES, _EPOLL_BYTES = 8, 12


class Change(enum.Enum):
    WRITTEN = enum.auto()  # Perhaps.
    PROTECTED = enum.auto()
    DISCARDED = enum.auto()
    REPLACED = enum.auto()
    MOVED_IN = enum.auto()


class Effect(NamedTuple):
    change: Change
    start: int
    end: int


class Effects:
    def __init__(self, tracee: Tracee, space: AddressSpace) -> None:
        self._tracee, self._space, self._heap_end = tracee, space, 0

    def of_last_call(self) -> list[Effect]:
        """On the mappings, in whole pages."""
        registers = self._tracee.registers
        number, result, (address, size, third, *_) = registers.orig_rax, registers.rax, registers.arguments
        changes = []
        if result < 0:
            pass
        elif number == MMAP:
            changes = [(Change.REPLACED, result, size)]
        elif number == MUNMAP:
            changes = [(Change.REPLACED, address, size)]
        elif number in (MPROTECT, PKEY_MPROTECT):
            changes = [(Change.PROTECTED, address, size)]
        elif number == MADVISE and third in _DISCARDING_ADVICE:
            changes = [(Change.DISCARDED, address, size)]
        elif number == MREMAP and result == address:
            changes = [(Change.REPLACED, address + min(size, third), abs(size - third))]
        elif number == MREMAP:
            changes = [(Change.REPLACED, address, size), (Change.MOVED_IN, result, third)]
        elif number == SHMAT and (mapping := self._space.at(result)):
            changes = [(Change.MOVED_IN, result, mapping.end - result)]
        elif number == BRK:
            changes = [(Change.REPLACED, result, self._heap_end - result)] * (result < self._heap_end)
            self._heap_end = result
        return [Effect(change, _page_up(start), _page_up(start + size)) for change, start, size in changes]

    def buffers_of_last_call(self) -> Iterator[Effect]:
        """Any argument may point to a structure. Longer buffers are known by the call."""
        registers = self._tracee.registers
        number, result, arguments = registers.orig_rax, max(registers.rax, 0), registers.arguments
        buffers = [(pointer, _STRUCTURE_BYTES) for pointer in arguments]
        if number in _FILLED_ARGUMENT:
            buffers.append((arguments[_FILLED_ARGUMENT[number]], result))
        elif result and number in (_POLL, _PPOLL):
            buffers.append((arguments[0], _POLL_BYTES * (arguments[1] & 0xFFFFFFFF)))
        elif number in _EPOLL_WAITS:
            buffers.append((arguments[1], _EPOLL_BYTES * result))
        elif result and number in _VECTOR_READS:
            buffers += self._vectors(arguments[1], arguments[2], result)
        elif result and number == _RECVMSG:
            name, _, vectors, count, control, size = struct.unpack("6q", self._tracee.read(arguments[1], 48))
            buffers += [(name, _STRUCTURE_BYTES), (control, size), *self._vectors(vectors, count, result)]
        if number not in (MMAP, MPROTECT, MUNMAP, BRK, MREMAP, MADVISE):
            for pointer, size in buffers:
                if pointer in _ADDRESSES and size:
                    yield Effect(Change.WRITTEN, pointer, pointer + size)

    def has_started_a_thread(self) -> bool:
        registers = self._tracee.registers
        if registers.orig_rax == _CLONE3:  # Its flags are the first word of a structure.
            return bool(int.from_bytes(self._tracee.read(registers.rdi, 8), "little") & _CLONE_THREAD)
        return bool(registers.orig_rax == _CLONE and registers.rdi & _CLONE_THREAD)

    def _vectors(self, address: int, count: int, filled: int) -> Iterator[tuple[int, int]]:
        for pointer, size in struct.iter_unpack("2q", self._tracee.read(address, 16 * (count & 0xFFFF))):
            yield pointer, min(size, filled)
            filled -= min(size, filled)


def _page_up(address: int) -> int:
    return -(-address // PAGE_BYTES) * PAGE_BYTES
