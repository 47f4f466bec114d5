"""How invocations on one machine keep out of each other's way: locks on the bytes of an empty file.

Byte 0 is the turn to decide or to save, and byte 1 + N the claim on CPU N. The kernel drops the locks
of a process that dies.
"""

import fcntl
import hashlib
import os
import platform
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from corewise.files import make_folder


def machine_folder() -> Path:
    """A home folder may be shared by a cluster, so each machine has its own."""
    state = Path(os.environ.get("COREWISE_STATE") or platformdirs.user_state_dir("corewise"))
    folder = state / hashlib.sha256(os.fsencode(platform.node())).hexdigest()[:12]
    make_folder(folder, private=True)
    return folder


class Claims:
    def __init__(self, folder: Path) -> None:
        self._file = os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o600)
        self._held: set[int] = set()

    @contextmanager
    def turn(self) -> Iterator[None]:
        fcntl.lockf(self._file, fcntl.LOCK_EX, 1, 0)
        try:
            yield
        finally:
            fcntl.lockf(self._file, fcntl.LOCK_UN, 1, 0)

    def of_others(self, cpus: Iterable[int]) -> set[int]:
        return {cpu for cpu in cpus if self._is_locked(1 + cpu, 1)} if self._is_locked(1, 0) else set()

    def hold(self, cpus: set[int]) -> None:
        """Claim these CPUs and no others. One that another invocation holds stays its."""
        for cpu in self._held - cpus:
            fcntl.lockf(self._file, fcntl.LOCK_UN, 1, 1 + cpu)
        self._held &= cpus
        for cpu in cpus - self._held:
            with suppress(BlockingIOError, PermissionError):
                fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, 1 + cpu)
                self._held.add(cpu)

    def _is_locked(self, start: int, length: int) -> bool:
        """By another process. A length of 0 reaches to the end."""
        os.lseek(self._file, start, os.SEEK_SET)
        try:
            os.lockf(self._file, os.F_TEST, length)
        except BlockingIOError, PermissionError:
            return True
        return False
