"""Starting a job as its user's shell would have, with nothing of Python's or ours in its state."""

import errno
import os
import resource
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import NoReturn

from corewise.host.plan import SHELL

# The statuses that shells give.
CANNOT_RUN, NOT_FOUND = 126, 127
_IGNORED_BY_PYTHON = signal.SIGPIPE, signal.SIGXFSZ


def become(arguments: list[str], note: Callable[[str], None]) -> NoReturn:
    """Replace this process."""
    try:
        for number in _IGNORED_BY_PYTHON:
            signal.signal(number, signal.SIG_DFL)
        try:
            os.execvpe(arguments[0], arguments, _first_environment())
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            # A script with no #! line is the shell's.
            os.execve(SHELL, [SHELL, "-c", '"$0" "$@"', *arguments], _first_environment())
    except (OSError, ValueError) as error:
        with suppress(OSError):
            note(f"corewise: {arguments[0]}: {getattr(error, 'strerror', None) or 'not a program'}")
        os._exit(NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_RUN)


def spawn_shell(arguments: list[str], blocked: Iterable[int]) -> int:
    """Several times quicker than forking Python, which tells on a file of many short jobs."""
    return os.posix_spawn(
        SHELL, arguments, _first_environment(), setsigmask=blocked, setsigdef=_IGNORED_BY_PYTHON
    )


@contextmanager
def handing_down(cpus: list[int]) -> Iterator[None]:
    """A child that starts within it inherits these CPUs, if there are any and they are still to be had."""
    own = os.sched_getaffinity(0)
    with suppress(OSError):
        os.sched_setaffinity(0, cpus or own)
    try:
        yield
    finally:
        os.sched_setaffinity(0, own)


def suffer(number: int) -> None:
    """Take a signal's default action, to end or to stop, as the job has."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    blocked = signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


@cache
def _first_environment() -> dict[bytes, bytes]:
    """Python may have added a locale since, and corewise a limit on BLAS threads."""
    entries = (entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0"))
    return {key: value for key, equals, value in entries if key and equals}
