import enum
import shlex
from typing import Annotated

import typer

from corewise.cli.output import note
from corewise.errors import printable
lazy from corewise.authoring.starting import start_policy


class Kind(enum.StrEnum):
    PREFETCHER = "prefetcher"
    SCHEDULER = "scheduler"


def new(
    kind: Annotated[Kind, typer.Argument(metavar="prefetcher|scheduler")],
    name: Annotated[str, typer.Argument(metavar="NAME", help="Such as my-stride, or a path to a .py file.")],
) -> None:
    """Write a short, working prefetcher or scheduler to start from."""
    typed = start_policy(kind, name)
    print(printable(typed))
    compare = "compare TRACE -p" if kind is Kind.PREFETCHER else "thermal compare -s"
    note(f"Check it:   corewise check {kind} {shlex.quote(typed)}")
    note(f"Measure it: corewise {compare} {shlex.quote(typed)}")
