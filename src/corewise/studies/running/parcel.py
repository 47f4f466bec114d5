"""A job packed for another process, and what comes back."""

import contextlib
import io
import os
import pickle
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from corewise.errors import InputError
from corewise.studies.running.code import Code, load
from corewise.studies.running.job import Job, Result
from corewise.studies.running.progress import Progress
from corewise.studies.running.store import content_digest

Outcome = Result | str  # Text is the cause of a failure.


def packed(job: Job, codes: Mapping[type, Code | None], digests: Mapping[Path, str]) -> bytes:
    class Packer(pickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            return (load, (codes[value],)) if isinstance(value, type) and value in codes else NotImplemented

    parcel = io.BytesIO()
    pickle.dump(Path.cwd(), parcel)
    Packer(parcel).dump((job, [digests[path] for path in job.files]))
    return parcel.getvalue()


def run_packed(parcel: bytes) -> Outcome:
    stream = io.BytesIO(parcel)
    try:
        with contextlib.suppress(OSError):  # A cluster's worker may have the traces and not this folder.
            os.chdir(pickle.load(stream))
        job, digests = pickle.load(stream)
        for path, digest in zip(job.files, digests, strict=True):
            if content_digest(path) != digest:
                raise InputError(f"{path}: is not what it was when the study started")
        result: Result = job.run(Progress())
    except (Exception, SystemExit) as error:
        return cause_of(error)
    return result


def cause_of(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    places = [f"{frame.filename}:{frame.lineno}: " for frame in traceback.extract_tb(error.__traceback__)]
    return "".join([*places[-1:], f"{type(error).__name__}: {error}"])
