from pathlib import Path
from typing import Annotated

import typer

from corewise.cli.options import AsJson, Page
from corewise.cli.output import check_page, show
lazy from corewise.host.results import read_results


def report(
    log: Annotated[Path, typer.Argument(metavar="LOG", help="What thermal run --log wrote.")],
    page: Page = None,
    as_json: AsJson = False,
) -> None:
    """Report on live runs, as compare does on simulated ones."""
    check_page(page)
    show(read_results(log), page, as_json)
