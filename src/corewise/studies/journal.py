"""Finished runs, kept so that a study that is stopped or extended does only those that it lacks."""

import hashlib
import json
from collections.abc import Callable
from functools import cache
from pathlib import Path

import corewise
from corewise.files import make_folder, written_whole
from corewise.machine.measurement import Result

_SIMULATING = "jit", "learning", "machine", "prefetchers", "traces"


def kept(folder: Path, trace: Path, facts: object, simulate: Callable[[], Result]) -> Result:
    """`facts`, the trace and corewise's own code must be all that the result depends on."""
    status = trace.stat()
    key = json.dumps([str(trace.resolve()), status.st_size, status.st_mtime_ns, facts, _code()])
    path = folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"
    try:
        result: Result = json.loads(path.read_bytes())
    except (OSError, ValueError):
        result = simulate()
        make_folder(folder)
        with written_whole(path) as file:
            file.write(json.dumps(result).encode())
    return result


@cache
def _code() -> str:
    package = Path(corewise.__file__).parent
    files = sorted(path for name in _SIMULATING for path in (package / name).rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
