from typing import Annotated

import typer

from corewise.cli.output import note
lazy from corewise.report.table import print_table
lazy from corewise.workloads.store import chosen, path_of, record_missing
lazy from corewise.workloads.suite import GROUPS, WORKLOADS


def suite(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Workloads or groups. [default: all]", show_default=False),
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="Describe them, and record nothing.")] = False,
) -> None:
    """Record the workloads that are not recorded yet, and print the path of each trace."""
    workloads = chosen(names or WORKLOADS)
    if listing:
        rows = [
            (
                each.name,
                "yes" if path_of(each).exists() else "no",
                ", ".join(group for group, members in GROUPS.items() if each.name in members),
                each.about,
            )
            for each in workloads
        ]
        print_table(["workload", "recorded", "groups", ""], [rows], numbers=False)
    else:
        record_missing(workloads, note)
        print(*map(path_of, workloads), sep="\n")
