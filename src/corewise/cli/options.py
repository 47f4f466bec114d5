"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from corewise.errors import InputError
lazy from corewise.settings import parse_count


class StrictCommand(TyperCommand):
    """Refuses a repeated option, of which Click would silently keep the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option in dict.fromkeys(given):
            if (
                isinstance(option, TyperOption)
                and not (option.multiple or option.is_flag)
                and given.count(option) > 1
            ):
                raise InputError(f"{option.opts[-1]} is given twice, and takes one value")
        return super().parse_args(ctx, args)


def _count(typed: str) -> int:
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
