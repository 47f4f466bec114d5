"""Starting a job as its user's shell would have, with nothing of Python's or ours in its state."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from corewise.children import IGNORED_BY_PYTHON, SHELL, execute, first_environment

# The statuses that shells give.
CANNOT_RUN, NOT_FOUND = 126, 127


def become(arguments: list[str], note: Callable[[str], None]) -> NoReturn:
    """Replace this process."""
    try:
        execute(arguments, first_environment())
    except (OSError, ValueError) as error:
        note(f"corewise: {arguments[0]}: {getattr(error, 'strerror', None) or 'not a program'}")
        os._exit(NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_RUN)


def spawn_shell(arguments: list[str], blocked: Iterable[int]) -> int:
    """Several times quicker than forking Python, which tells on a file of many short jobs."""
    return os.posix_spawn(
        SHELL, arguments, first_environment(), setsigmask=blocked, setsigdef=IGNORED_BY_PYTHON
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
