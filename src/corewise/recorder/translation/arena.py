"""The memory that the recorder shares with the program: variables, tables, translated code and the log."""

import ctypes
import mmap
import os

import numpy as np

from corewise.errors import InputError
from corewise.recorder.process import syscalls
from corewise.recorder.process.tracee import Tracee, libc

# Below 2 GiB, an instruction reaches it without a register.
START, END = 0x6000_0000, 0x7800_0000
# Instructions left to run; the end of the log; where an indirect branch is going.
BUDGET, LOG_END, TARGET = START, START + 8, START + 16
# The stack pointer at which the allocator's return will find itself, negated; where it leaves its result.
ALLOCATOR_STACK, OUT_PARAMETER = START + 24, START + 32
SPILLS, SCRATCH = START + 0x100, START + 0x800
WATCHED_SYSCALLS = START + 0x1_0000  # A byte for each value of ax.
BRANCH_TABLE, BRANCH_SLOTS = START + 0x2_0000, 1 << 16
SYSCALL_STUB, CODE = START + 0x10_0000, START + 0x10_0010
LOG = START + 0x1000_0000

_SYSCALL = b"\x0f\x05"
_LONG_MODE = 0x33
_FIXED_UNLESS_TAKEN = 0x10_0000
_BELOW_RED_ZONE = 512
_CLOSE_ON_EXEC = 1


class Arena:
    def __init__(self) -> None:
        # Portable builds of Python, such as conda-forge's, have no os.memfd_create.
        self._descriptor: int = libc.memfd_create(b"corewise", _CLOSE_ON_EXEC)
        if self._descriptor < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        try:
            os.ftruncate(self._descriptor, END - START)
        except OSError as error:  # A limit on the size of files applies to this one too.
            self.close()
            raise OSError(error.errno, f"{error.strerror}: recording needs {END - START >> 20} MiB") from None
        self._bytes = mmap.mmap(self._descriptor, END - START)
        self._words = memoryview(self._bytes).cast("q")
        self.log = np.frombuffer(self._bytes, np.int64, offset=LOG - START)
        self.write(SYSCALL_STUB, _SYSCALL)
        for number in syscalls.WATCHED:
            self.write(WATCHED_SYSCALLS + number, b"\1")
        self[LOG_END] = LOG

    def __getitem__(self, address: int) -> int:
        return self._words[address - START >> 3]

    def __setitem__(self, address: int, word: int) -> None:
        self._words[address - START >> 3] = word

    def write(self, address: int, content: bytes | bytearray) -> None:
        self._bytes[address - START : address - START + len(content)] = content

    def map_into(self, tracee: Tracee) -> None:
        """For a program that has just been loaded, and so has one thread."""
        if tracee.registers.cs != _LONG_MODE:
            raise InputError("only 64-bit programs can be recorded")
        ip, path = tracee.registers.rip, tracee.registers.rsp - _BELOW_RED_ZONE
        borrowed = {ip: _SYSCALL, path: f"/proc/{os.getpid()}/fd/{self._descriptor}\0".encode()}
        originals = {address: tracee.read(address, len(content)) for address, content in borrowed.items()}
        for address, content in borrowed.items():
            tracee.write(address, content)
        result = descriptor = tracee.call(ip, syscalls.OPEN, path, os.O_RDWR)
        if descriptor >= 0:
            protection = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
            flags = mmap.MAP_SHARED | _FIXED_UNLESS_TAKEN
            result = tracee.call(ip, syscalls.MMAP, START, END - START, protection, flags, descriptor, 0)
            tracee.call(ip, syscalls.CLOSE, descriptor)
        for address, content in originals.items():
            tracee.write(address, content)
        if result != START:
            raise InputError(
                f"the recorder cannot map its memory at {START:#x} in the program: {os.strerror(-result)}"
            )
        tracee.call(SYSCALL_STUB, syscalls.MADVISE, START, END - START, mmap.MADV_DONTFORK)
        self[ALLOCATOR_STACK] = 0

    def unmap_from(self, tracee: Tracee) -> None:
        tracee.call(SYSCALL_STUB, syscalls.MUNMAP, START, END - START)

    def close(self) -> None:
        os.close(self._descriptor)
