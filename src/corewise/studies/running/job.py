"""What the runner needs to know of a piece of work."""

import platform
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

from corewise import __version__
from corewise.studies.running.progress import Progress

Result = dict[str, Any]


class Policy(Protocol):
    """A prefetcher or a scheduler with its settings."""

    @property
    def kind(self) -> type: ...

    @property
    def settings(self) -> dict[str, Any]: ...


class Job(Protocol):
    """It pickles, and its result depends only on its class's code, `facts`, `files` and `policies`."""

    @property
    def title(self) -> str: ...

    @property
    def facts(self) -> object: ...

    @property
    def files(self) -> Sequence[Path]: ...

    @property
    def policies(self) -> Sequence[Policy]: ...

    def run(self, progress: Progress) -> Result: ...


@cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "numba", "llvmlite")}
    return {"corewise": __version__, "python": platform.python_version(), **libraries}
