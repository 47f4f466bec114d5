"""The options that the live commands share."""

from pathlib import Path
from typing import Annotated

import typer

Root = Annotated[Path, typer.Option(metavar="DIR", help="Read the CPUs and sensors under DIR instead of /.")]
SensorMap = Annotated[
    Path | None, typer.Option("--map", metavar="FILE", help="Your own lines of CPUs and their sensor.")
]
