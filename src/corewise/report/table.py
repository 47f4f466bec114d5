"""A table for the terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from corewise.errors import printable

UNLIMITED_WIDTH = 10_000
_RULE_UNDER_HEADING = box.Box("    \n    \n -- \n" + "    \n" * 5, ascii=True)


def print_table(
    heading: Sequence[str], groups: Iterable[Iterable[Sequence[str]]], numbers: bool = True
) -> None:
    table = Table(
        box=_RULE_UNDER_HEADING,
        show_edge=False,
        pad_edge=False,
        padding=(0, 0, 0, 1),
        show_header=any(heading),
    )
    for position, title in enumerate(heading):
        table.add_column(title, justify="right" if position and numbers else "left")
    for number, rows in enumerate(groups):
        if number:
            table.add_row()
        for row in rows:
            table.add_row(*map(printable, row))
    # Rich would cut numbers short to fit a narrow terminal, and read brackets in names as styles.
    console = Console(width=UNLIMITED_WIDTH, markup=False, emoji=False, highlight=False, force_jupyter=False)
    with console.capture() as captured:
        console.print(table)
    print(*(line.rstrip() for line in captured.get().splitlines()), "", sep="\n")
