"""One thread of a child process, under ptrace."""

import ctypes
import enum
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

libc = ctypes.CDLL(None, use_errno=True)
libc.ptrace.argtypes = ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p
libc.ptrace.restype = ctypes.c_long

_CONT, _SINGLESTEP, _GETREGS, _SETREGS, _DETACH = 7, 9, 12, 13, 17
_GETSIGINFO, _SETSIGINFO, _SEIZE, _LISTEN = 0x4202, 0x4203, 0x4206, 0x4208
_GETSIGMASK, _SETSIGMASK = 0x420A, 0x420B
_EVENT_EXEC, _EVENT_EXIT, _EVENT_STOP = 4, 6, 128
_KILL_WITH_TRACER = 1 << 20
_TRAP_AFTER_SYSCALL, _TRAP_AFTER_STEP, _TRAP_AT_HANDLER, _TRAP_BY_INT3 = 1, 2, 5, 0x80
_FAULTS = {signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL}
_REGISTERS = """
    r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi
    orig_rax rip cs eflags rsp ss fs_base gs_base ds es fs gs
"""
_ARGUMENTS = "rdi", "rsi", "rdx", "r10", "r8", "r9"
_RESTARTS = {-512, -513, -514, -516}
_NO_SYSCALL = -1


class Registers(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_int64) for name in _REGISTERS.split())

    @property
    def arguments(self) -> list[int]:
        return [getattr(self, name) for name in _ARGUMENTS]

    @property
    def will_restart(self) -> bool:
        """The kernel is about to wind the instruction pointer back to an interrupted system call."""
        return self.orig_rax != _NO_SYSCALL and self.rax in _RESTARTS


class SignalInfo(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int32) for name in ("number", "errno", "code")),
        ("details", ctypes.c_byte * 116),
    )


class Stop(enum.Enum):
    STEPPED = enum.auto()
    AFTER_SYSCALL = enum.auto()
    AT_HANDLER = enum.auto()
    BREAKPOINT = enum.auto()
    FAULT = enum.auto()
    SIGNAL = enum.auto()
    EXEC = enum.auto()


_TRAPS = {
    _TRAP_AFTER_SYSCALL: Stop.AFTER_SYSCALL,
    _TRAP_AFTER_STEP: Stop.STEPPED,
    _TRAP_AT_HANDLER: Stop.AT_HANDLER,
    _TRAP_BY_INT3: Stop.BREAKPOINT,
}


class Tracee:
    """`registers` and `signal` are those of the last stop. The thread's end raises ProcessLookupError."""

    def __init__(self, pid: int) -> None:
        self.pid, self.registers, self.signal = pid, Registers(), SignalInfo()
        self.status: int | None = None
        self.is_attached, self._memory = False, -1

    def seize(self) -> None:
        self._request(_SEIZE, data=1 << _EVENT_EXEC | 1 << _EVENT_EXIT | _KILL_WITH_TRACER)
        self.is_attached = True

    def run(self, signal_number: int = 0) -> Stop:
        return self._resume(_CONT, signal_number)

    def step(self, signal_number: int = 0) -> Stop:
        return self._resume(_SINGLESTEP, signal_number)

    def wait(self, request: int = _CONT) -> Stop:
        while True:
            status = os.waitpid(self.pid, 0)[1]
            number, event = status >> 8 & 255, status >> 16
            if not os.WIFSTOPPED(status):
                self.status = os.waitstatus_to_exitcode(status)
                raise ProcessLookupError
            if event != _EVENT_STOP:
                break
            # Job control: stay stopped until SIGCONT, which shows as SIGTRAP.
            self._request(request if number == signal.SIGTRAP else _LISTEN)
        self._request(_GETREGS, data=ctypes.byref(self.registers))
        if event == _EVENT_EXIT:
            raise ProcessLookupError
        if event == _EVENT_EXEC:
            self._close_memory()
            self._memory = os.open(f"/proc/{self.pid}/mem", os.O_RDWR)
            return Stop.EXEC
        self._request(_GETSIGINFO, data=ctypes.byref(self.signal))
        if number == signal.SIGTRAP:
            return _TRAPS.get(self.signal.code, Stop.SIGNAL)
        return Stop.FAULT if number in _FAULTS and self.signal.code > 0 else Stop.SIGNAL

    def jump(self, address: int) -> None:
        """Also applies any other change to `registers`."""
        self.registers.rip = address
        self._request(_SETREGS, data=ctypes.byref(self.registers))

    def prepare(self, info: SignalInfo) -> int:
        """Make this the signal that the next resumption can deliver, and return its number."""
        self._request(_SETSIGINFO, data=ctypes.byref(info))
        return int(info.number)

    @contextmanager
    def signals_held(self) -> Iterator[None]:
        # Blocking a signal that an instruction then raises would make the kernel reset its handler.
        mask = ctypes.c_uint64()
        held = ctypes.c_uint64(~sum(1 << number - 1 for number in (*_FAULTS, signal.SIGTRAP)))
        self._request(_GETSIGMASK, ctypes.sizeof(mask), ctypes.byref(mask))
        self._request(_SETSIGMASK, ctypes.sizeof(mask), ctypes.byref(held))
        yield
        self._request(_SETSIGMASK, ctypes.sizeof(mask), ctypes.byref(mask))

    def call(self, at: int, number: int, *arguments: int) -> int:
        """Make a system call in the thread, through the `syscall` instruction at that address."""
        saved = Registers.from_buffer_copy(self.registers)
        self.registers.rax, self.registers.orig_rax = number, _NO_SYSCALL
        for name, argument in zip(_ARGUMENTS, arguments, strict=False):
            setattr(self.registers, name, argument)
        self.jump(at)
        with self.signals_held():
            stop = self.step()
            while stop != Stop.AFTER_SYSCALL:  # SIGSTOP cannot be held.
                stop = self.step(self.signal.number)
        result, self.registers = int(self.registers.rax), saved
        self.jump(saved.rip)
        return result

    def read(self, address: int, size: int) -> bytes:
        """As many of the bytes as are mapped."""
        try:
            return os.pread(self._memory, size, address)
        except OSError:
            return b""

    def write(self, address: int, content: bytes) -> None:
        os.pwrite(self._memory, content, address)

    def detach(self) -> None:
        self.is_attached = False
        self._close_memory()
        with suppress(ProcessLookupError):
            self._request(_DETACH)

    def kill(self) -> None:
        if self.status is None:
            os.kill(self.pid, signal.SIGKILL)

    def join(self) -> int:
        """Wait for the process to end. A negative status is the signal that ended it."""
        while self.status is None:
            self.detach()
            with suppress(ProcessLookupError):
                self.wait()
        self._close_memory()
        return self.status

    def _resume(self, request: int, signal_number: int) -> Stop:
        self._request(request, data=signal_number)
        return self.wait(request)

    def _close_memory(self) -> None:
        if self._memory >= 0:
            os.close(self._memory)
        self._memory = -1

    def _request(self, request: int, address: int = 0, data: Any = 0) -> None:
        if libc.ptrace(request, self.pid, address, data) == -1:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
