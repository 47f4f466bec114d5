"""Parcels on Dask distributed.

A Dask worker hands each to a child process of the study's own, as a local study does. So a crash does
not take the worker with it, and no module stays loaded from an earlier study.
"""

import contextlib
import logging
import secrets
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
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
        raise InputError("--cluster needs Dask: run `pip install distributed`") from None
    dask: Any = distributed
    if not address.strip():
        raise InputError("--cluster: the address is empty")
    try:
        client = dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"--cluster {address}: no Dask scheduler answers: {error}") from None
    study = secrets.token_hex(8)
    # Dask would log a lost connection as pages of tracebacks.
    with dask.utils.silence_logging_cmgr(logging.CRITICAL), client:
        try:
            if not client.nthreads():
                note(f"Waiting for workers to join {address}")
            executor = client.get_executor(pure=False)
            yield lambda parcel: executor.submit(_run, study, parcel)
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError):
                raise
            raise InputError(f"--cluster {address}: lost the scheduler; finished runs are kept") from None
        finally:
            if client.status == "running":
                with contextlib.suppress(OSError):
                    client.run(_close, study, on_error="ignore")


def _run(study: str, parcel: bytes) -> Outcome:
    return _children[study].run(parcel)


def _close(study: str) -> None:
    _children[study].close()
