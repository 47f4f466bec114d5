"""The process that the user started. It starts the jobs, passes signals on, and ends as they did.

Everything that could fail or take time happens in the supervisor, a second process. If either dies, the
other unpins the jobs.
"""

import os
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn

from corewise.children import suffer
from corewise.host.brood import Brood
from corewise.host.channel import Channel
from corewise.host.child import CANNOT_RUN, become, handing_down, spawn_shell
from corewise.host.log import Log
from corewise.host.plan import Plan
from corewise.host.processes import family_of
from corewise.host.sensing.activity import Activity
from corewise.host.sensing.hardware import Hardware
lazy from corewise.host.supervisor import Supervisor

# Time for a first compilation on a slow machine.
LOADING_S = 120
ANSWER_POLL_S = 0.02
# The supervisor's status once it has undone its pins. A library that calls exit() is unlikely to give it.
TIDY_EXIT = 93
_ENDING = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}
# The terminal sends these to the whole process group, so the jobs have had them already.
_TERMINAL = {signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGCONT, signal.SIGWINCH, signal.SIGHUP}
_WATCHED = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGTTIN, signal.SIGTTOU}
_SI_KERNEL = 0x80


class Launcher:
    """With no hardware there is no supervisor, and the jobs run unpinned."""

    def __init__(self, plan: Plan, hardware: Hardware | None, log: Log) -> None:
        self._plan, self._log = plan, log
        self._running: dict[int, int] = {}
        self._statuses: dict[int, int] = {}
        self._ended_by, self._ready = 0, False
        self._after_failure = "" if plan.pairs else "; jobs run unpinned"
        self._channel: Channel | None = None
        self._supervisor, self._brood = 0, Brood()
        self._ending = {number for number in _ENDING if signal.getsignal(number) != signal.SIG_IGN}
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        self._first_mask = signal.pthread_sigmask(signal.SIG_BLOCK, _WATCHED)
        if hardware:
            self._fork_supervisor(hardware)

    def run(self) -> int:
        """The status of the first job in the file that failed. A signal's is its number, negated."""
        if self._plan.cpus_per_job:
            self._ready = bool(self._answer())
        status = self._run_round(0, scheduled=True)
        self._dismiss_supervisor()
        return status

    def compare(self, rewind_input: Callable[[], object]) -> int:
        """Run every round. The status is 0 only if all were whole, and the scheduler lasted through them."""
        status = 0
        whole = self._ready = bool(self._answer())
        for pair, scheduled in self._plan.rounds:
            if not whole:
                break
            rewind_input()
            status = self._run_round(pair, scheduled)
            whole = not status and bool(self._answer())
        self._dismiss_supervisor()
        if whole:
            return 0
        cause = "a job failed" if status else "the scheduler failed"
        cause = "the run was interrupted" if self._ended_by else cause
        self._plan.note(f"corewise: {cause}, so the comparison was abandoned")
        return status or -self._ended_by or 1

    def _run_round(self, pair: int | None, scheduled: bool) -> int:
        self._tell("round", pair, scheduled)
        for job in self._plan.jobs:
            while self._attend(None if len(self._running) >= self._plan.parallel else 0):
                pass
            cpus: list[int] = []
            if scheduled and self._plan.cpus_per_job and not self._ended_by:
                self._tell("place", job)
                cpus = (self._answer() or ["placed", []])[1]
            if self._ended_by:
                self._statuses[job] = -self._ended_by
                break
            self._start(job, cpus)
        while self._running:
            self._attend(None)
        status = next((status for _, status in sorted(self._statuses.items()) if status), 0)
        self._tell("finish", status, bool(self._ended_by))
        return status

    def _start(self, job: int, cpus: list[int]) -> None:
        arguments = self._plan.jobs[job]
        try:
            with handing_down(cpus):
                pid = spawn_shell(arguments, self._first_mask) if self._plan.from_file else os.fork()
                if not pid:
                    self._drop_handlers()
                    become(arguments, self._plan.note)
        except OSError as error:
            self._plan.note(f"corewise: job {job} could not start: {error.strerror}")
            self._statuses[job] = CANNOT_RUN
            self._tell("unstarted", job)
            return
        self._running[pid] = job
        self._tell("start", job, pid)

    def _drop_handlers(self) -> None:
        for number in self._ending:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, self._first_mask)

    def _attend(self, seconds: float | None) -> bool:
        """Deal with one signal, if one comes in time."""
        info = signal.sigwaitinfo(_WATCHED) if seconds is None else signal.sigtimedwait(_WATCHED, seconds)
        if info and info.si_signo == signal.SIGCHLD:
            self._reap()
        elif info and info.si_pid != os.getpid():
            self._pass_on(info.si_signo, from_kernel=info.si_code == _SI_KERNEL)
        return bool(info)

    def _pass_on(self, number: int, from_kernel: bool) -> None:
        if number in self._ending:
            self._ended_by = number
        # A terminal that hangs up tells only the leader of its session.
        told_us_alone = number in (signal.SIGHUP, signal.SIGCONT) and os.getsid(0) == os.getpid()
        if not (from_kernel and number in _TERMINAL) or told_us_alone:
            for pid in self._running:
                # The shell that runs a line of the file would not pass it on.
                for each in list(family_of(pid)) if self._plan.from_file else [pid]:
                    with suppress(OSError):
                        os.kill(each, number)
        if number == signal.SIGTSTP:
            suffer(number)

    def _reap(self) -> None:
        with suppress(ChildProcessError):
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                pid, status = ended[0], os.waitstatus_to_exitcode(ended[1])
                if pid in self._running:
                    job = self._running.pop(pid)
                    self._statuses[job] = status
                    self._tell("end", job, pid, status)
                elif pid == self._supervisor:
                    self._do_without_supervisor(status)

    def _do_without_supervisor(self, status: int) -> None:
        # After an exception it has undone its own pins, but not those of a job that has just started.
        if self._has_loaded() and (status != TIDY_EXIT or self._plan.cpus_per_job):
            self._brood.unpin(None)
        self._supervisor, self._channel = 0, None
        if status != TIDY_EXIT:
            ending = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
            cause = "hung" if status == -signal.SIGALRM else ending
            self._plan.note(f"corewise: the scheduler {cause}{self._after_failure}")

    def _tell(self, kind: str, *facts: object) -> None:
        if self._channel:
            self._channel.send(kind, time.monotonic(), *facts)

    def _answer(self) -> list[Any] | None:
        while self._channel and not self._ended_by:
            try:
                if message := self._channel.receive(ANSWER_POLL_S):
                    return message
                self._attend(0)
            except EOFError:  # The supervisor is ending, and its status will say why.
                self._attend(ANSWER_POLL_S)
        return None

    def _has_loaded(self) -> bool:
        with suppress(EOFError):
            self._ready = self._ready or bool(self._channel and self._channel.receive(0))
        return self._ready

    def _dismiss_supervisor(self) -> None:
        if not self._channel:
            return
        # One that is still loading has pinned nothing and learned nothing, and is not worth the wait.
        if not self._has_loaded() and (self._ended_by or not self._log):
            os.kill(self._supervisor, signal.SIGKILL)
        self._channel.close()
        os.waitpid(self._supervisor, 0)

    def _fork_supervisor(self, hardware: Hardware) -> None:
        ours, theirs = socket.socketpair()
        self._supervisor = os.fork()
        if not self._supervisor:
            ours.close()
            self._supervise(hardware, Channel(theirs))
        theirs.close()
        self._channel = Channel(ours)

    def _supervise(self, hardware: Hardware, channel: Channel) -> NoReturn:
        try:
            os.setsid()  # Signals for the jobs' process group are not for us.
            self._drop_handlers()
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(2, 1)
            signal.alarm(LOADING_S)
            activity = Activity(hardware.cpus)
            Supervisor(self._plan, hardware, self._log, channel, activity, self._brood).serve()
        except BaseException as error:
            self._plan.note(
                f"corewise: the scheduler failed{self._after_failure}: {str(error) or repr(error)}"
            )
        finally:
            os._exit(TIDY_EXIT)
