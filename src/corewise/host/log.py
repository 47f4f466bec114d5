"""The log of live runs: a JSON object a line, appended as things happen. It never holds a command."""

import errno
import json
import os
import secrets
import time
from collections.abc import Iterable
from pathlib import Path

from corewise.errors import InputError
from corewise.files import check_destination

VERSION = 1
_OPENING = b'{"run": "'


class Log:
    """Several invocations may share one file, so each line names its run. With no path nothing is kept."""

    def __init__(self, path: Path | None) -> None:
        self.run, self._began_s = secrets.token_hex(4), time.monotonic()
        self._path, self._file = path, _opened(path) if path else None

    def __bool__(self) -> bool:
        return self._file is not None

    def write(self, event: str, at_s: float | None = None, **facts: object) -> None:
        if self._file is not None:
            seconds = round((at_s or time.monotonic()) - self._began_s, 4)
            record = {"run": self.run, "s": seconds, "event": event, **facts}
            line = json.dumps(record, default=str).encode() + b"\n"
            try:
                if (written := os.write(self._file, line)) < len(line):
                    # Half a line would spoil the next one, and with it every run in the file.
                    os.ftruncate(self._file, os.lseek(self._file, -written, os.SEEK_CUR))
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            except OSError as error:
                self._file = None
                raise InputError(f"{self._path}: {error.strerror}") from None

    def placed(self, event: str, job: int | None, pid: int, cpus: Iterable[int], decision_s: float) -> None:
        self.write(event, job=job, pid=pid, cpus=sorted(cpus), decision_us=round(decision_s * 1e6, 1))


def _opened(path: Path) -> int:
    check_destination(path)
    try:
        file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if os.pread(file, len(_OPENING), 0) not in (b"", _OPENING):
        raise InputError(f"{path}: exists, and is not a log of live runs")
    while file <= 2:  # It has taken the number of a closed standard stream, which the supervisor replaces.
        file = os.dup(file)
    return file
