from pathlib import Path
from typing import Annotated

import typer

from corewise.cli.options import Force, Instructions
from corewise.cli.output import note, progress_bar
from corewise.files import check_replaceable
lazy from corewise.traces import open_trace, save_trace


def convert(
    source: Annotated[Path, typer.Argument(metavar="IN", help="A ChampSim or .cwt trace.")],
    target: Annotated[
        Path, typer.Argument(metavar="OUT", help="Ends in .cwt, or else gets ChampSim's records.")
    ],
    instructions: Instructions = None,
    force: Force = False,
) -> None:
    """Convert between .cwt and ChampSim's format. The latter may be raw, .xz, .gz, .bz2 or .zst."""
    trace = open_trace(source)
    check_replaceable(target, force, [source])
    if instructions is not None:
        trace = trace.head(instructions)
    with progress_bar() as progress:
        save_trace(progress.following("Converting", trace), target)
    if target.suffix.lower() != ".cwt":
        if trace.parts:
            note(f"ChampSim's format has no room for: {', '.join(sorted(trace.parts))}")
        if trace.layout == "cloudsuite":
            note("These are CloudSuite records: run ChampSim with -c")
