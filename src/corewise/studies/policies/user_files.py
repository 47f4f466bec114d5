"""Running a user's file, and tracing an exception back to it."""

import importlib.util
import linecache
import signal
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from corewise.errors import ComponentError, InputError
lazy from corewise.studies.running.imports import import_statements, spec_of

MODULE_PREFIX = "corewise_user_"
PACKAGED_FILES: dict[str, Path] = {}  # Of the policies from installed packages, by name.
_PACKAGE = Path(__file__).parents[2]


@contextmanager
def blamed_on(*names: str) -> Iterator[None]:
    """Turn an exception from a user's policy, while Python runs it, into its file and line."""
    files = {Path(name.rpartition(":")[0]).resolve() for name in names if ":" in name}
    files |= {PACKAGED_FILES[name] for name in names if name in PACKAGED_FILES}
    try:
        yield
    except ComponentError as error:
        if not files or _PACKAGE not in Path(error.filename).parents:
            raise
        raise ComponentError(
            error.filename, error.line, f"{error.cause}, in a run of {'+'.join(names)}"
        ) from None
    except InputError:
        raise
    except SyntaxError as error:
        raise ComponentError(
            error.filename or names[0], error.lineno or 1, f"SyntaxError: {error.msg}"
        ) from None
    except (Exception, SystemExit) as error:
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename) in files
        ]
        if not frames or _is_from_a_kill(error):
            raise
        cause = f"{type(error).__name__}: {error}"
        raise ComponentError(frames[-1].filename, frames[-1].lineno or 1, cause) from error


def _is_from_a_kill(error: BaseException) -> bool:
    """A signal's handler runs on top of whatever it interrupts."""
    handler = getattr(signal.getsignal(signal.SIGTERM), "__code__", None)
    return any(frame.f_code is handler for frame, _ in traceback.walk_tb(error.__traceback__))


def user_module(path: Path) -> Any:
    return _executed(path, path.read_bytes())


@contextmanager
def running_files_afresh() -> Iterator[None]:
    """For each call from Python, so that a notebook never measures what a file read before an edit."""
    _executed.cache_clear()
    yield


@cache
def _executed(path: Path, source: bytes) -> Any:
    spec = importlib.util.spec_from_file_location(f"{MODULE_PREFIX}{path.stem}_{len(sys.modules)}", path)
    assert spec
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    linecache.checkcache(str(path))
    # As when the file is run as a script, it can import its neighbours.
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    # Python's own loader would trust bytecode from the same second.
    exec(compile(source, path, "exec"), vars(module))
    _check_neighbours(path, set())
    return module


def _check_neighbours(path: Path, seen: set[Path]) -> None:
    """Python keeps one module of each name, so two policies' folders cannot each have a helper.py."""
    for name in dict.fromkeys(each.partition(".")[0] for each in import_statements(path.read_bytes())):
        neighbour = path.with_name(f"{name}.py")
        spec = spec_of(name) if neighbour.is_file() and neighbour not in seen else None
        if spec and spec.has_location and (loaded := spec.origin):
            if not neighbour.samefile(loaded):
                raise InputError(f"{path}: would import {loaded} in place of {neighbour}; rename one of them")
            _check_neighbours(neighbour, seen | {neighbour})
