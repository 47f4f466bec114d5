"""The code behind a class: its digest for a run's key, and a copy that another process can load."""

import contextlib
import hashlib
import importlib
import sys
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from importlib.metadata import packages_distributions, version
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

import corewise
from corewise.errors import InputError
from corewise.files import cache_folder, make_folder, written_whole
from corewise.studies.policies.user_files import MODULE_PREFIX, user_module
from corewise.studies.running import inputs
from corewise.studies.running.imports import imports_of, is_ours
from corewise.studies.running.store import digest_of

_PACKAGE = Path(corewise.__file__).parent


@dataclass(frozen=True)
class Code:
    """A user's files travel whole. Of corewise's own, only the names and one digest do."""

    module: str
    user_files: tuple[tuple[str, Path, bytes], ...]  # Name, path and content; `module` is first.
    own_files: tuple[str, ...]
    own_digest: str
    libraries: tuple[str, ...]

    @cached_property
    def digest(self) -> str:
        """It does not depend on where the files are."""
        contents = [hashlib.sha256(content).hexdigest() for _, _, content in self.user_files]
        return digest_of([contents, self.own_digest, self.libraries])


def code_of(kind: type) -> Code | None:
    """None for a class that only this process knows, such as one from a notebook cell."""
    module = kind.__module__
    if module == "__main__" or "<locals>" in kind.__qualname__:
        return None
    files, libraries = imports_of(module)
    if module not in files:
        return None
    theirs = sorted((name for name in files if not is_ours(name)), key=lambda name: (name != module, name))
    own = tuple(
        sorted(path.relative_to(_PACKAGE).as_posix() for name, path in files.items() if is_ours(name))
    )
    user_files = tuple((name, files[name].absolute(), files[name].read_bytes()) for name in theirs)
    return Code(module, user_files, own, _own_digest(own), _versions(libraries))


def load(code: Code, name: str) -> Any:
    """A class of its module as it was when the key was made, whatever has been edited since."""
    return reduce(getattr, name.split("."), _module(code))


@cache
def _module(code: Code) -> Any:
    if _own_digest(code.own_files) != code.own_digest:
        raise InputError("this worker's corewise differs from the one that started the study")
    paths = _unpacked(code)
    inputs.watch(code, paths)
    is_script = code.module.startswith(MODULE_PREFIX)
    for (name, original, _), path in zip(code.user_files, paths, strict=True):
        depth = 0 if is_script and name == code.module else name.count(".") + (path.name == "__init__.py")
        # Python would trust bytecode that it made in the second of the last edit.
        if path.suffix == ".py":
            with contextlib.suppress(OSError):
                Path(cache_from_source(str(path))).unlink()
        if str(path.parents[depth]) not in sys.path:
            # A copy must be found before the edited file that it stands for.
            sys.path.insert(len(sys.path) if path == original else 0, str(path.parents[depth]))
    return user_module(paths[0]) if is_script else importlib.import_module(code.module)


def _unpacked(code: Code) -> list[Path]:
    """The files themselves if they are here and unchanged, so that they find the data beside them."""
    if all(path.is_file() and path.read_bytes() == content for _, path, content in code.user_files):
        return [path for _, path, _ in code.user_files]
    make_folder(cache_folder(), private=True)
    copies = [cache_folder().joinpath("sent", code.digest, *path.parts[1:]) for _, path, _ in code.user_files]
    for copy, (_, _, content) in zip(copies, code.user_files, strict=True):
        make_folder(copy.parent)
        with written_whole(copy) as file:
            file.write(content)
    return copies


def _own_digest(files: tuple[str, ...]) -> str:
    paths = (_PACKAGE / name for name in files)
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths if path.exists())).hexdigest()


def _versions(libraries: set[str]) -> tuple[str, ...]:
    providers = packages_distributions() if libraries else {}
    return tuple(f"{name} {version(name)}" for each in sorted(libraries) for name in providers.get(each, ()))
