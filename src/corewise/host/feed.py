"""The jobs' standard input, which must be the same in every round of a comparison."""

import fcntl
import os
import termios
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from corewise.errors import InputError

_STDIN = Path("/proc/self/fd/0")


def input_file() -> Path | None:
    return _STDIN.resolve() if _STDIN.is_file() else None


@contextmanager
def repeated_input() -> Iterator[Callable[[], object]]:
    """Gives what to call before each round."""
    if _STDIN.is_file() or _STDIN.is_block_device():
        start = os.lseek(0, 0, os.SEEK_CUR)
        yield lambda: os.lseek(0, start, os.SEEK_SET)
    elif _STDIN.is_fifo() or _STDIN.is_socket():
        # Under CI or ssh it is often unused and never closed, so it cannot be read to its end and replayed.
        with os.fdopen(os.dup(0), "rb") as pipe, Path(os.devnull).open("rb") as nothing:
            _check_unused(pipe.fileno())
            os.dup2(nothing.fileno(), 0)
            yield lambda: None
            _check_unused(pipe.fileno())  # Its writer may have been slow to start.
    else:
        yield lambda: None


def _check_unused(pipe: int) -> None:
    if any(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4))):
        raise InputError("--ab cannot repeat input from a pipe; redirect it from a file, or from /dev/null")
