"""Starting a job as its user's shell would have, with nothing of Python's or ours in its state."""

import errno
import os
import resource
import signal
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from corewise.host.plan import SHELL, Plan

# The statuses that shells give.
CANNOT_RUN, NOT_FOUND = 126, 127


def become(arguments: list[str], plan: Plan, cpus: Iterable[int] = ()) -> NoReturn:
    """Replace this process."""
    try:
        for number in signal.SIGPIPE, signal.SIGXFSZ:  # Python ignores these.
            signal.signal(number, signal.SIG_DFL)
        if cpus:
            with suppress(OSError):
                os.sched_setaffinity(0, cpus)
        environment = _first_environment()
        try:
            os.execvpe(arguments[0], arguments, environment)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            # A script with no #! line is the shell's.
            os.execve(SHELL, [SHELL, "-c", '"$0" "$@"', *arguments], environment)
    except (OSError, ValueError) as error:
        plan.note(f"corewise: {arguments[0]}: {getattr(error, 'strerror', None) or 'not a program'}")
        os._exit(NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_RUN)


def suffer(number: int) -> None:
    """Take a signal's default action, to end or to stop, as the job has."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    blocked = signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _first_environment() -> dict[bytes, bytes]:
    """Python may have added a locale since, and corewise a limit on BLAS threads."""
    entries = (entry.partition(b"=") for entry in Path("/proc/self/environ").read_bytes().split(b"\0"))
    return {key: value for key, equals, value in entries if key and equals}
