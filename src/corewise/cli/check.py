from typing import Annotated

import typer

from corewise.cli.new import Kind
lazy from corewise.authoring.prefetcher_contract import check_prefetcher
lazy from corewise.authoring.scheduler_contract import check_scheduler
lazy from corewise.studies.policies.prefetchers import parse_choice
lazy from corewise.studies.policies.schedulers import parse_scheduler


def check(
    kind: Annotated[Kind, typer.Argument(metavar="prefetcher|scheduler")],
    typed: Annotated[
        str, typer.Argument(metavar="POLICY", help="NAME, NAME:KEY=VALUE,... or FILE.py:CLASS.")
    ],
) -> None:
    """Test a prefetcher or a scheduler against the rules that all must keep."""
    is_prefetcher = kind is Kind.PREFETCHER
    for line in (
        check_prefetcher(parse_choice(typed)) if is_prefetcher else check_scheduler(parse_scheduler(typed))
    ):
        print(line, flush=True)
