"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def _count(typed: str) -> int:
    from corewise.settings import parse_count

    try:
        return parse_count(typed)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def count_option(description: str) -> Any:
    return typer.Option(parser=_count, metavar="N", help=description)


TraceFile = Annotated[Path, typer.Argument(metavar="TRACE", help="A ChampSim or .cwt trace.")]
MachineName = Annotated[
    str,
    typer.Option(
        "-m", "--machine", metavar="MACHINE", help="champsim, dpc4, peled, a TOML file or ChampSim's JSON."
    ),
]
Warmup = Annotated[int | None, count_option("Instructions before measuring. [default: a fifth of the run]")]
Instructions = Annotated[
    int | None, count_option("Instructions, as 2000000, 2M or 2e6. [default: all that are left]")
]
Seed = Annotated[
    int, typer.Option(min=0, max=2**32 - 1, metavar="S", help="For page placement and for learners.")
]
Workers = Annotated[
    int | None, typer.Option("-j", "--jobs", min=1, metavar="N", help="Runs at a time. [default: all cores]")
]
Folder = Annotated[Path | None, typer.Option("-o", "--output", metavar="DIR", help="Where the results go.")]
Page = Annotated[Path | None, typer.Option("-o", "--output", metavar="REPORT.html", help="Write a page.")]
Force = Annotated[bool, typer.Option("--force", help="Replace OUT if it exists.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
