"""Jobs on threads, which start at once. Compiled code and decompression release the GIL."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

from corewise.studies.running.progress import Progress


@contextmanager
def thread_pool(workers: int | None, progress: Progress) -> Iterator[ThreadPoolExecutor]:
    pool = ThreadPoolExecutor(workers or _cores())
    try:
        yield pool
    except BaseException:
        progress.cancelled.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def parallel(workers: int | None, progress: Progress) -> Iterator[Callable[..., list[Any]]]:
    """Gives a `map` that raises the first error."""

    def each[Item](function: Callable[[Item], Any], items: Sequence[Item]) -> list[Any]:
        futures = [pool.submit(function, item) for item in items]
        finished = wait(futures, return_when=FIRST_EXCEPTION).done
        return [future.result() for future in futures if future in finished]

    with thread_pool(workers, progress) as pool:
        yield each


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
