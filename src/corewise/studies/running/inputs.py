"""The files and environment variables that a user's code reads by itself, which no key can foresee.

A child process notes each as it is read. The stored run is used again only while all are as they were.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from functools import wraps
from importlib.util import source_from_cache
from pathlib import Path
from types import FrameType
from typing import Any

import corewise
from corewise.errors import InputError
from corewise.files import cache_folder
from corewise.studies.running.digests import content_digest
from corewise.studies.running.imports import STANDARD_LIBRARY, is_installed
from corewise.studies.running.store import digest_of

Inputs = dict[str, str | None]  # By absolute path, as $NAME, or as ?PATH if only looked for.

_IGNORED = *map(Path, ("/proc", "/sys", "/dev")), STANDARD_LIBRARY.parent, Path(corewise.__file__).parent

_watched: set[str] = set()
_written: set[Path] = set()  # What the code has made itself is no input.
_sources: dict[Hashable, set[str]] = defaultdict(set)  # Of each code.
# By the file whose code read them. They outlast a run, as what a module has read does.
_read: dict[str, Inputs] = defaultdict(dict)


def are_unchanged(inputs: Mapping[str, str | None]) -> bool:
    return all(_digest(name) == digest for name, digest in inputs.items())


def read_by(codes: Iterable[Hashable], keyed: Mapping[Path, str]) -> Inputs:
    """Without the files that are in the key: the code's own, and `keyed`, which has their digests."""
    sources = {source for code in codes for source in _sources[code]}
    found = {name: digest for source in sources for name, digest in _read[source].items()}
    for path, digest in keyed.items():
        if found.pop(str(path.absolute()), digest) != digest:
            raise changed(path)
    return {name: digest for name, digest in sorted(found.items()) if _real(name) not in sources}


def changed(path: Path) -> InputError:
    return InputError(f"{path}: is not what it was when the study started")


def watch(code: Hashable, sources: Collection[Path]) -> None:
    """It cannot be undone, so it is for child processes."""
    if sources and not _watched:
        sys.addaudithook(_on_event)
        os.environ.__class__ = _Environment
        os.stat, os.lstat, os.access = _noting(os.stat), _noting(os.lstat), _noting(os.access)
    _sources[code] = {str(each) for path in sources for each in (path, path.resolve())}
    _watched.update(_sources[code])


class _Environment(os._Environ[str]):
    def __getitem__(self, name: str) -> str:
        if (asker := _asker(_files(sys._getframe().f_back))) in _watched:
            _read[asker].setdefault(f"${name}", _digest(f"${name}"))
        return super().__getitem__(name)


def _noting(look: Callable[..., Any]) -> Any:
    """Asking whether a file is there raises no audit event."""

    @wraps(look)
    def noting(path: Any, *arguments: Any, **options: Any) -> Any:
        asker = _asker(_files(sys._getframe().f_back))
        if asker in _watched and not isinstance(path, int) and options.get("dir_fd") is None:
            place = Path(os.fsdecode(path)).absolute()
            # Resolving a source's own path looks at every folder above it.
            if place not in _written and place not in Path(asker).parents:
                _note(asker, place, "?")
        return look(path, *arguments, **options)

    for able in os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks, os.supports_effective_ids:
        if look in able:
            able.add(noting)
    return noting


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "os.listdir", "os.scandir", "os.mkdir") or isinstance(arguments[0], int):
        return
    callers = list(_files(sys._getframe().f_back))
    reader = next((each for each in callers if each in _watched), None)
    if reader is None or __file__ in callers:
        return
    path = Path(os.fsdecode(arguments[0] or ".")).absolute()
    if event == "os.mkdir":  # From now on it is there, whether it was or not.
        _written.add(path)
        _read[reader].pop(f"?{path}", None)
    elif event != "open":
        if _asker(callers) == reader:
            _note(reader, path)
    elif arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
        if not arguments[2] & os.O_APPEND:
            _written.add(path)
    elif path not in _written:
        _note(reader, Path(source_from_cache(str(path))) if path.match("__pycache__/*.*.pyc") else path)


def _note(reader: str, path: Path, prefix: str = "") -> None:
    if not (is_installed(path) or any(map(path.is_relative_to, (*_IGNORED, cache_folder())))):
        digest = _digest(name := f"{prefix}{path}")
        if _read[reader].setdefault(name, digest) != digest:
            _read[reader][name] = "changed between two reads"


def _real(name: str) -> str:
    return os.path.realpath(name.removeprefix("?"))


def _asker(callers: Iterable[str]) -> str:
    """Past the standard library. Other libraries, and imports, look at much that changes no result."""
    return next((each for each in callers if "importlib" in each or not _is_standard(each)), "")


def _is_standard(file: str) -> bool:
    return file.startswith("<frozen") or (file.startswith(str(STANDARD_LIBRARY)) and "-packages" not in file)


def _files(frame: FrameType | None) -> Iterator[str]:
    while frame:
        yield frame.f_code.co_filename
        frame = frame.f_back


def _digest(name: str) -> str | None:
    """None for what is not there. A variable may be a secret, so it too is kept as a digest."""
    if name.startswith("$"):
        return digest_of(os.environ.get(name[1:]))
    try:
        if name.startswith("?"):
            return "there" if Path(name[1:]).exists() else None
        if (path := Path(name)).is_dir():
            return digest_of(sorted(each.name for each in path.iterdir() if each.name != "__pycache__"))
        return content_digest(path) if path.is_file() else None
    except OSError, ValueError, InputError:
        return None
