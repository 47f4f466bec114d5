"""Processes and their threads, through /proc. Any of them may end at any moment."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

from corewise.host.kernel_files import text_of

Mask = frozenset[int]

# Positions in /proc/PID/stat, counted from the field after the name.
_FAULTS_OF_REAPED_CHILDREN, _PROCESSOR = 8, 36


def can_watch() -> bool:
    """Both files are options of the kernel, though every common distribution has them."""
    task = f"/proc/self/task/{os.getpid()}"
    return all(os.access(f"{task}/{name}", os.R_OK) for name in ("children", "schedstat"))


def threads_of(pid: int) -> list[int]:
    try:
        return list(map(int, os.listdir(f"/proc/{pid}/task")))  # noqa: PTH208 (pathlib is slow)
    except OSError:
        return []


def children_of(pid: int, threads: Iterable[int]) -> list[int]:
    return [int(child) for tid in threads for child in text_of(f"/proc/{pid}/task/{tid}/children").split()]


def family_of(pid: int) -> Iterator[int]:
    """A process and its descendants. Each one's children are listed after it has been dealt with."""
    waiting = [pid]
    while waiting:
        yield (pid := waiting.pop())
        waiting += children_of(pid, threads_of(pid))


def seconds_of(pid: int, tid: int) -> tuple[float, float]:
    """How long a thread has run, and how long it has waited for a CPU."""
    ran_ns, waited_ns, *_ = text_of(f"/proc/{pid}/task/{tid}/schedstat").split() or ["0", "0"]
    return int(ran_ns) / 1e9, int(waited_ns) / 1e9


def history_of(pid: int) -> tuple[str, list[str]]:
    """Something that changes when a process becomes another program, or reaps a child however brief."""
    name, _, fields = text_of(f"/proc/{pid}/stat").rpartition(")")
    return name, fields.split()[_FAULTS_OF_REAPED_CHILDREN:][:1]


def last_cpu_of(pid: int, tid: int) -> int | None:
    fields = text_of(f"/proc/{pid}/task/{tid}/stat").rpartition(")")[2].split()
    return int(fields[_PROCESSOR]) if fields else None


def mask_of(tid: int) -> Mask | None:
    try:
        return frozenset(os.sched_getaffinity(tid))
    except OSError:
        return None


def repin(pids: Iterable[int], old: Mask | None, new: Mask) -> None:
    """Give `new` to each thread that has `old`, so that a mask that a job chose for itself stays.

    An `old` of None stands for any mask.
    """
    for pid in pids:
        done: set[int] = set()
        # A thread that starts meanwhile may inherit the old mask, hence the second pass.
        for _ in range(2):
            for tid in set(threads_of(pid)) - done:
                done.add(tid)
                if old is None or mask_of(tid) == old:
                    with suppress(OSError):
                        os.sched_setaffinity(tid, new)
