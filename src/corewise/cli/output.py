"""Results go to standard output; progress and notes to standard error."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy from rich import progress as rich_progress
lazy from rich.console import Console

from corewise.errors import InputError, printable
from corewise.files import check_destination, written_whole
lazy from corewise.report.views import report_of, views_of
lazy from corewise.studies.running.progress import Progress


def print_json(value: object) -> None:
    print(json.dumps(value, indent=1))


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def show(runs: list[dict[str, Any]], page: Path | None = None, as_json: bool = False) -> None:
    """Of prefetchers or of schedulers: as tables or JSON, and as a page."""
    try:
        if as_json:
            print_json({"runs": runs})
        else:
            views_of(runs).print()
    finally:  # A closed pipe must not cost the report.
        if page:
            text = report_of(runs)
            with written_whole(page) as file:
                file.write(text.encode(errors="backslashreplace"))
            note(f"Wrote {page}")


def check_page(page: Path | None) -> None:
    if page:
        # After `-o traces/*.xz` the report would otherwise replace the first trace.
        if page.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{page}: the report's name must end in .html")
        check_destination(page)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield Progress(note=note)
        return
    with rich_progress.Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:

        def begin(description: str, total: int | None) -> None:
            for task in bar.task_ids:
                bar.remove_task(task)
            bar.add_task(description, total=total)

        yield Progress(begin, lambda instructions: bar.advance(bar.task_ids[0], instructions), note)
