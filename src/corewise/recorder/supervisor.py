"""Keeps the program's main thread in translated code, until the window is full."""

import signal

from iced_x86 import Register

from corewise.recorder.process import syscalls
from corewise.recorder.process.mappings import AddressSpace
from corewise.recorder.process.syscalls import Change, Effect, Effects
from corewise.recorder.process.threads import catches
from corewise.recorder.process.tracee import SignalInfo, Stop, Tracee
from corewise.recorder.translation import arena
from corewise.recorder.translation.assembler import spill_slot
from corewise.recorder.translation.block import Point, Reason
from corewise.recorder.translation.cache import CodeCache
from corewise.recorder.window import Window
from corewise.traces.trace import WORD_BYTES

_REGISTER_NAMES = {value: name.lower() for name, value in vars(Register).items() if name.isupper()}
_SIGNAL_FRAME_BYTES = 3 << 12
_SIGACTION_BYTES, _SIGNAL_SET_BYTES = 32, 8


class Supervisor:
    """The kernel and signal handlers only ever see the program's own addresses and registers."""

    def __init__(self, tracee: Tracee, space: AddressSpace, shared: arena.Arena, window: Window) -> None:
        self._tracee, self._space, self._arena, self._window = tracee, space, shared, window
        self._cache = CodeCache(shared, tracee, space, window.bounds.start_at)
        self._effects = Effects(tracee, space)
        self._trap_action = b""
        self.ip = 0  # Where the program stood when it last stopped.
        self.can_release = False

    def run(self) -> None:
        """From the first exec on. Raises ProcessLookupError if the thread ends first."""
        self._take_over_program()
        address = self._cache.entry(self.ip)
        while not self._window.is_full:
            self.can_release = False
            self._tracee.jump(address)
            address = self._handle(self._run_until_needed())

    def release(self) -> None:
        """Let the program run on natively."""
        self._tracee.jump(self.ip)
        self._restore_trap_action()
        self._arena.unmap_from(self._tracee)
        self._tracee.detach()

    def _run_until_needed(self) -> Stop:
        tracee = self._tracee
        stop = tracee.run()
        while stop == Stop.SIGNAL and not self._is_caught(tracee.signal.number):
            stop = tracee.run(tracee.signal.number)
        return stop

    def _is_caught(self, number: int) -> bool:
        return number == signal.SIGTRAP or catches(self._tracee.pid, number)

    def _handle(self, stop: Stop) -> int:
        """Returns the address in the cache from which to go on."""
        self.can_release = stop in (Stop.BREAKPOINT, Stop.FAULT)  # A signal must not be lost.
        if stop == Stop.BREAKPOINT:
            reason, point = self._cache.traps[self._tracee.registers.rip]
            self._recover(point, reason)
            return self._answer(reason, point)
        if stop == Stop.FAULT:
            # The instruction will fault again, and then at its own address.
            self._recover(self._cache.point_at(self._tracee.registers.rip))
            self._step_natively()
        else:
            info = SignalInfo.from_buffer_copy(self._tracee.signal)
            self._advance_to_a_point()
            self._step_natively(info)
        return self._cache.entry(self.ip)

    def _answer(self, reason: Reason, point: Point) -> int:
        cache, window = self._cache, self._window
        if reason == Reason.INDIRECT_TARGET:
            cache.add_indirect_target(self.ip)
        elif reason == Reason.STALE:
            cache.retire(self.ip)
        elif reason == Reason.NATIVE:
            self._step_natively()
        elif reason == Reason.START:
            window.collect(self.ip)
            window.opens_at, cache.start_at = window.skipped + window.bounds.skip, None
            window.collect(self.ip)
            cache.clear()
        elif reason == Reason.BUDGET:
            window.collect(self.ip)
            window.catch_up(patrol=True)
            left = window.opens_at - window.skipped
            if not window.is_open and left == 0:
                window.open()
                window.collect(self.ip)
                cache.add_rows = window.add_rows
                cache.clear()
            elif not window.is_open and left < point.charged_ahead:
                return cache.translate(self.ip, left)
        return cache.entry(self.ip)

    def _advance_to_a_point(self) -> None:
        tracee, cache = self._tracee, self._cache
        point, reason = cache.point_at(tracee.registers.rip), None
        if point is None:
            with tracee.signals_held():
                passed_on = 0
                while point is None:
                    stop = tracee.step(passed_on)
                    passed_on = tracee.signal.number if stop == Stop.SIGNAL else 0
                    if stop == Stop.BREAKPOINT:
                        reason, point = cache.traps[tracee.registers.rip]
                    else:
                        point = cache.point_at(tracee.registers.rip)
        self._recover(point, reason)

    def _recover(self, point: Point | None, reason: Reason | None = None) -> None:
        """Undo the instrumentation that is under way, and commit what of the block has run."""
        registers, shared = self._tracee.registers, self._arena
        assert point, f"translated code cannot fault at {registers.rip:#x}"
        for register in point.spilled:
            setattr(registers, _REGISTER_NAMES[register], shared[spill_slot(register)])
        shared[arena.BUDGET] += point.charged_ahead
        if point.header:
            start = shared[arena.LOG_END]
            end = shared[arena.LOG_END] = start + WORD_BYTES * point.words
            shared[start] = point.header
            if point.inside_string:
                shared[end - 2 * WORD_BYTES], shared[end - WORD_BYTES] = registers.rsi, registers.rdi
        self.ip = shared[arena.TARGET] if reason == Reason.INDIRECT_TARGET else point.ip

    def _step_natively(self, info: SignalInfo | None = None) -> None:
        """Run one instruction, or enter a signal's handler, and take note of what the kernel did."""
        tracee, window = self._tracee, self._window
        window.collect(self.ip)
        if window.is_full and not info:
            return
        self.can_release = False
        tracee.jump(self.ip)
        while True:
            if info and info.number == signal.SIGTRAP:
                self._restore_trap_action()
            stop, info = tracee.step(tracee.prepare(info) if info else 0), None
            if stop == Stop.EXEC:
                self._take_over_program()
                break
            if stop == Stop.AT_HANDLER:
                frame = tracee.registers.rsp
                window.apply(Effect(Change.WRITTEN, frame, frame + _SIGNAL_FRAME_BYTES))
                break
            if stop == Stop.AFTER_SYSCALL and not tracee.registers.will_restart:
                self._follow_syscall()
                break
            if stop == Stop.STEPPED:
                break
            if stop != Stop.AFTER_SYSCALL:
                info = SignalInfo.from_buffer_copy(tracee.signal)
        self.ip, self.can_release = tracee.registers.rip, True
        window.catch_up()

    def _follow_syscall(self) -> None:
        for effect in self._effects.of_last_call():
            if effect.change != Change.DISCARDED:
                self._space.forget(effect.start, effect.end)
                self._cache.retire_range(effect.start, effect.end)
            self._window.apply(effect)
        for effect in self._effects.buffers_of_last_call() if self._window.is_open else ():
            self._window.apply(effect)
        registers = self._tracee.registers
        if self._effects.has_started_a_thread():
            self._cache.begin_threads()
        if (registers.orig_rax, registers.rdi, registers.rax) == (syscalls.SIGACTION, signal.SIGTRAP, 0):
            self._trap_action = self._tracee.read(registers.rsi, _SIGACTION_BYTES) or self._trap_action

    def _restore_trap_action(self) -> None:
        """Linux resets it whenever a trap of the recorder's finds SIGTRAP blocked or ignored."""
        if self._trap_action:
            self._arena.write(arena.SCRATCH, self._trap_action)
            arguments = signal.SIGTRAP, arena.SCRATCH, 0, _SIGNAL_SET_BYTES
            self._tracee.call(arena.SYSCALL_STUB, syscalls.SIGACTION, *arguments)

    def _take_over_program(self) -> None:
        tracee = self._tracee
        tracee.step()  # Out of exec.
        self._arena.map_into(tracee)
        self._space.forget()
        self._cache.begin_program()
        self._effects, self._trap_action, self.ip = Effects(tracee, self._space), b"", tracee.registers.rip
        self._window.restart()
