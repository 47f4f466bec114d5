"""Standing in for a user's program on Linux: it starts with nothing of Python's, and we end as it did."""

import errno
import os
import resource
import signal
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NoReturn

SHELL = "/bin/sh"
IGNORED_BY_PYTHON = signal.SIGPIPE, signal.SIGXFSZ


@cache
def first_environment() -> dict[str, str]:
    """Python may have added a locale since, and corewise a limit on BLAS threads."""
    entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
    return {
        key: value for key, equals, value in (entry.partition("=") for entry in entries) if key and equals
    }


def execute(arguments: list[str], environment: Mapping[str, str]) -> NoReturn:
    """Replace this process, as a shell would."""
    for number in IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvpe(arguments[0], arguments, environment)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        # A script with no #! line is the shell's.
        os.execve(SHELL, [SHELL, "-c", '"$0" "$@"', *arguments], environment)


def suffer(number: int) -> None:
    """Take a signal's default action, to end or to stop, as the program has."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    blocked = signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def end_as(status: int) -> NoReturn:
    """A negative status is a signal."""
    if status < 0:
        suffer(-status)
    raise SystemExit(status if status >= 0 else 128 - status)
