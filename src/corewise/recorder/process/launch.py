"""Starts a program under ptrace, with nothing of Python's about it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NoReturn

from corewise.children import execute, first_environment
from corewise.errors import InputError
from corewise.recorder.process.tracee import Stop, Tracee, libc

_QUERY_PERSONALITY, _NO_RANDOM_ADDRESSES = 0xFFFFFFFF, 0x40000


@dataclass(frozen=True)
class Command:
    """`streams` gives the descriptor that takes the place of a standard one."""

    arguments: list[str]
    environment: Mapping[str, str] = field(default_factory=first_environment)
    folder: Path | None = None
    streams: Mapping[int, int] = field(default_factory=dict)


def launch(command: Command) -> Tracee:
    """Returns it stopped in its call of exec."""
    (wait_end, go_end), (failure_in, failure_out) = os.pipe(), os.pipe()
    pid = os.fork()
    if pid == 0:
        os.close(go_end)
        _become(command, wait_end, failure_out)
    tracee = Tracee(pid)
    os.close(wait_end)
    os.close(failure_out)
    with os.fdopen(go_end, "wb", buffering=0) as go, os.fdopen(failure_in, "rb") as failure:
        try:
            tracee.seize()
            go.write(b"!")
            stop = tracee.wait()
            while stop != Stop.EXEC:
                stop = tracee.run(tracee.signal.number)
        except OSError as error:
            tracee.kill()
            tracee.join()
            if isinstance(error, ProcessLookupError):
                raise InputError(
                    f"{command.arguments[0]}: cannot be run: {failure.read().decode()}"
                ) from None
            raise InputError(
                f"ptrace was refused ({error.strerror}). Recording needs it: check for a debugger that "
                "follows children, kernel.yama.ptrace_scope above 1, or a container without SYS_PTRACE"
            ) from None
    return tracee


def _become(command: Command, wait_end: int, failure_out: int) -> NoReturn:
    try:
        # So that a recording repeats.
        libc.personality(libc.personality(_QUERY_PERSONALITY) | _NO_RANDOM_ADDRESSES)
        for standard, replacement in command.streams.items():
            os.dup2(replacement, standard)
        if command.folder:
            os.chdir(command.folder)
        if os.read(wait_end, 1):
            execute(command.arguments, command.environment)
    except (OSError, ValueError) as error:
        os.write(failure_out, str(getattr(error, "strerror", error)).encode())
    finally:
        os._exit(127)
