from typing import Annotated

import typer

from corewise.cli.output import note


def suite(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Workloads or groups. [default: all]", show_default=False),
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="Describe them, and record nothing.")] = False,
) -> None:
    """Record the workloads that are not recorded yet, and print the path of each trace."""
    from corewise.workloads.store import chosen, path_of, record_missing
    from corewise.workloads.suite import GROUPS, WORKLOADS

    workloads = chosen(names or WORKLOADS)
    if listing:
        from corewise.report.table import print_table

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
