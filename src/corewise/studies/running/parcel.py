"""A job packed for another process, and what comes back."""

import contextlib
import io
import os
import pickle
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from corewise.errors import InputError
from corewise.studies.running.code import Code, load
from corewise.studies.running.digests import content_digest
from corewise.studies.running.inputs import Inputs, changed, read_by
from corewise.studies.running.job import Job, Result
from corewise.studies.running.progress import Progress


class Finished(NamedTuple):
    result: Result
    inputs: Inputs


Outcome = Finished | str  # Text is the cause of a failure.


def packed(job: Job, codes: Mapping[str, Code], digests: Mapping[Path, str]) -> bytes:
    """`codes` are by module. `digests` are those of the files in the job's key."""

    class Packer(pickle.Pickler):
        def reducer_override(self, value: Any) -> Any:
            # Besides the policy, the type of a setting may be in a file that no import can find.
            if isinstance(value, type) and value.__module__ in codes:
                return load, (codes[value.__module__], value.__qualname__)
            return NotImplemented

    parcel = io.BytesIO()
    pickle.dump(Path.cwd(), parcel)
    Packer(parcel).dump((job, [code for code in codes.values() if code.user_files], digests))
    return parcel.getvalue()


def run_packed(parcel: bytes) -> Outcome:
    stream = io.BytesIO(parcel)
    try:
        with contextlib.suppress(OSError):  # A cluster's worker may have the traces and not this folder.
            os.chdir(pickle.load(stream))
        job, codes, digests = pickle.load(stream)
        for path in job.files:
            if content_digest(path) != digests[path]:
                raise changed(path)
        return Finished(job.run(Progress()), read_by(codes, digests))
    except (Exception, SystemExit) as error:
        return cause_of(error)


def cause_of(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    places = [f"{frame.filename}:{frame.lineno}: " for frame in traceback.extract_tb(error.__traceback__)]
    return "".join([*places[-1:], f"{type(error).__name__}: {error}"])
