"""One recording, from the program's start to the finished file."""

from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from corewise.errors import InputError
from corewise.files import written_whole
from corewise.recorder.process.launch import Command, launch
from corewise.recorder.process.mappings import AddressSpace
from corewise.recorder.process.threads import Work, work_of
from corewise.recorder.process.tracee import Tracee
from corewise.recorder.replay.draft import PARTS
from corewise.recorder.supervisor import Supervisor
from corewise.recorder.translation.arena import Arena
from corewise.recorder.window import Bounds, Window
from corewise.traces.cwt_writer import Writer

COMPRESSION_LEVEL = 1
# CPU time is counted in hundredths of a second.
_LEAST_SECONDS_ELSEWHERE = 0.03
_SHELLS = "sh", "bash", "dash", "zsh"
_ONLY_A_SHELL = "this is the shell, and not the programs that it starts: name the program itself, or exec it"


@dataclass(frozen=True)
class Recording:
    """`program` may still be running natively: `join` it. `corrections` are loads that others had written."""

    program: Tracee
    skipped: int
    recorded: int
    corrections: int
    work: Work

    @property
    def warning(self) -> str:
        return _warning(self.work)


def record(command: Command, path: Path, bounds: Bounds, kill: bool = False) -> Recording:
    """After an error there is no file. The program then runs to its end if it can, or is killed."""
    tracee = None
    try:
        with written_whole(path, private=True) as file, closing(Arena()) as shared:
            tracee = launch(command)
            return _record(tracee, shared, file, bounds, kill)
    except BaseException as error:
        if tracee:
            if tracee.is_attached or not isinstance(error, InputError):
                tracee.kill()
            tracee.join()
        raise


def _record(tracee: Tracee, shared: Arena, file: BinaryIO, bounds: Bounds, kill: bool) -> Recording:
    def let_go() -> None:
        if kill:
            tracee.kill()
        elif supervisor.can_release:
            with suppress(ProcessLookupError):
                supervisor.release()

    space, writer = AddressSpace(tracee.pid), Writer(file, PARTS, COMPRESSION_LEVEL)
    window = Window(bounds, shared, tracee, space, writer)
    supervisor = Supervisor(tracee, space, shared, window)
    try:
        supervisor.run()
    except ProcessLookupError:
        window.collect(supervisor.ip)
        work = work_of(tracee.pid)
        tracee.detach()
    except OSError as error:  # A full disk is no reason to lose the program's work.
        let_go()
        if error.filename:
            raise InputError(f"the program cannot be inspected: {error.filename}: {error.strerror}") from None
        raise
    else:
        work = work_of(tracee.pid)
        let_go()
    if not window.recorded or window.recorded < (bounds.count or 0):
        raise InputError("; ".join(filter(None, [_too_short(window), _warning(work)])))
    if window.draft.instructions:
        window.draft.outlet.take_batch()
    writer.finish(window.names.symbols())
    return Recording(tracee, window.skipped, window.recorded, window.expander.corrections, work)


def _too_short(window: Window) -> str:
    bounds = window.bounds
    if window.is_open:
        return f"the program ended {window.recorded:,} instructions into the window of {bounds.count:,}"
    if window.opens_at - window.skipped > bounds.skip:
        return f"the program's main thread ended without calling {bounds.start_at}"
    since = f" from {bounds.start_at} on" if bounds.start_at else ""
    ran = window.skipped - (window.opens_at - bounds.skip)
    return f"the program ended after {ran:,} instructions{since}, before the {bounds.skip:,} to skip"


def _warning(work: Work) -> str:
    if work.other_seconds < max(work.recorded_seconds, _LEAST_SECONDS_ELSEWHERE):
        # A short window can close before a script has started the program that it wraps.
        return _ONLY_A_SHELL if work.executable in _SHELLS else ""
    share = work.other_seconds / (work.other_seconds + work.recorded_seconds)
    return (
        f"{share:.0%} of the CPU time went to other threads or child processes, which are not recorded: "
        "record the program that does the work, and give it one thread"
    )
