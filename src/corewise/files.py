"""Outputs are written whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

lazy from platformdirs import user_cache_dir

from corewise.errors import InputError


def cache_folder() -> Path:
    """For what can be made again: compiled code, and the suite's traces."""
    return Path(os.environ.get("COREWISE_CACHE") or user_cache_dir("corewise"))


def make_folder(path: Path, private: bool = False) -> None:
    try:
        path.mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be made a folder: {error.strerror}") from None


def check_destination(path: Path) -> None:
    """Refuse an output path before the work that would fill it."""
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: not a regular file")


def check_replaceable(path: Path, force: bool, traces: Iterable[Path] = ()) -> None:
    if path.exists() and any(trace.exists() and path.samefile(trace) for trace in traces):
        raise InputError(f"{path}: is the trace that is being read")
    if path.is_file() and path.stat().st_size and not force:
        raise InputError(f"{path}: exists already; --force replaces it")


@contextmanager
def written_whole(path: Path, private: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block ends without an error."""
    check_destination(path)
    target = path.resolve()
    draft = target.with_name(f".corewise-{secrets.token_hex(8)}.part")
    try:
        draft.touch(0o600 if private else 0o666, exist_ok=False)
        with draft.open("wb") as file:
            yield file
        draft.replace(target)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    finally:
        if draft.exists():
            draft.unlink()
