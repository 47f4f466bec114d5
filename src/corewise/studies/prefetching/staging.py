"""Copies in `.cwt` of a plan's other traces, made once for all the runs that read them."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from corewise.files import make_folder
from corewise.studies.prefetching.jobs import Staging
from corewise.studies.prefetching.window import Window, needs_staging
from corewise.studies.running.digests import content_digest
from corewise.studies.running.runner import Runner
from corewise.traces.trace import Trace


@contextmanager
def staging_folder(store: Path | None) -> Iterator[Path]:
    """A study's is with its results, where a cluster's workers see it, and stays until no run is lacking."""
    if store:
        yield store.absolute() / "staged"
        shutil.rmtree(store / "staged", ignore_errors=True)
    else:
        with TemporaryDirectory(prefix="corewise-") as folder:
            yield Path(folder)


def with_copy(window: Window, trace: Trace, folder: Path, number: int, by_content: bool) -> Window:
    if not needs_staging(trace):
        window.warmup_of(trace)
        return window
    name = f"{content_digest(window.path)}-{window.length or 'all'}" if by_content else number
    return replace(window, staged=folder / f"{name}.cwt")


def stage(runner: Runner, windows: list[Window]) -> set[Path]:
    """Returns the copies that could not be made."""
    copies = {window.staged: window for window in windows if window.staged}
    copies = {path: window for path, window in copies.items() if not path.exists()}
    for path in copies:
        make_folder(path.parent)
    done = runner.run("Reading", [Staging(window) for window in copies.values()], lambda: None, keep=False)
    return {path for path, result in zip(copies, done, strict=True) if result is None}
