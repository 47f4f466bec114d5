"""What else runs in and under the recorded process."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Work(NamedTuple):
    """CPU time in user mode: that of the main thread, and that of other threads and of child processes."""

    thread_name: str
    executable: str
    recorded_seconds: float
    other_seconds: float


def work_of(pid: int) -> Work:
    name, executable, recorded, total = "the program", "", 0.0, 0.0
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        name = process.name()
        recorded = sum(each.user_time for each in process.threads() if each.id == pid)
        for member in process, *process.children(recursive=True):
            with suppress(psutil.Error):
                total += member.cpu_times().user + member.cpu_times().children_user
        executable = Path(process.exe()).name
    return Work(name, executable, recorded, max(total - recorded, 0))


def has_other_threads(pid: int) -> bool:
    return _status_field(pid, b"Threads") > 1


def catches(pid: int, signal_number: int) -> bool:
    return bool(_status_field(pid, b"SigCgt") >> signal_number - 1 & 1)


def _status_field(pid: int, name: bytes) -> int:
    found = re.search(b"^" + name + rb":\s*(\w+)", Path(f"/proc/{pid}/status").read_bytes(), re.MULTILINE)
    return int(found[1], 16) if found else 0
