"""Parcels on Dask distributed.

A Dask worker hands each to a child process of the study's own, as a local study does. So a crash does
not take the worker with it, and no module stays loaded from an earlier study.
"""

import contextlib
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

from corewise.errors import InputError
from corewise.studies.running.parcel import Outcome
from corewise.studies.running.processes import Processes

CONNECT_SECONDS = 10

_children: dict[str, Processes] = defaultdict(Processes)


@contextlib.contextmanager
def connected(address: str, note: Callable[[str], None]) -> Iterator[Callable[[bytes], Future[Outcome]]]:
    try:
        import distributed
    except ImportError:
        raise InputError("--cluster needs Dask: run `pip install 'corewise[cluster]'`") from None
    dask: Any = distributed
    if not address.strip():
        raise InputError("--cluster: the address is empty")
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"--cluster {address}: no Dask scheduler answers: {error}") from None
    study = secrets.token_hex(8)
    with client:
        if not client.nthreads():
            note(f"Waiting for workers to join {address}")
        executor = client.get_executor(pure=False)
        try:
            yield lambda parcel: executor.submit(_run, study, parcel)
        finally:
            if client.status == "running":
                client.run(_close, study, on_error="ignore")


def _run(study: str, parcel: bytes) -> Outcome:
    return _children[study].run(parcel)


def _close(study: str) -> None:
    _children[study].close()
