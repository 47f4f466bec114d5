"""Tables for the terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from corewise.errors import printable
from corewise.machine.measurement import Result
from corewise.report.summary import OUTCOME_NAMES, RATES, Summary
from corewise.report.thermal_summary import ThermalSummary

UNLIMITED_WIDTH = 10_000
_RULE_UNDER_HEADING = box.Box("    \n    \n -- \n" + "    \n" * 5, ascii=True)
_SHORTER = {"coverage": "cover", "accuracy": "accur", "timeliness": "timely"}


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
    console = Console(width=UNLIMITED_WIDTH, markup=False, emoji=False, highlight=False)
    with console.capture() as captured:
        console.print(table)
    print(*(line.rstrip() for line in captured.get().splitlines()), "", sep="\n")


def print_comparison(summary: Summary) -> None:
    heading = [
        "",
        *(_SHORTER.get(column.title, column.title).replace(" ", "\n") for column in summary.columns),
    ]
    groups = (
        [
            [trace],
            *(
                [f"  {name}", *(column.text(summary.cells[trace, name]) for column in summary.columns)]
                for name in summary.everyone
            ),
        ]
        for trace in summary.traces
    )
    print_table(heading, groups)
    if summary.prefetchers:
        heading_row, *rows = summary.overall()
        print_table(["geometric mean", *heading_row[1:]], [rows])


def print_thermal(summary: ThermalSummary) -> None:
    for table in summary.tables:
        print(table.title)
        rows = [[name, *(column.text(table, name) for column in table.columns)] for name in table.schedulers]
        print_table(["", *(column.heading for column in table.columns)], [rows])
    print(*summary.notes, sep="\n")


def print_run(run: Result) -> None:
    facts = [
        ("trace", run["trace"]),
        ("machine", run["settings"]["machine"]["name"]),
        ("instructions", f"{run['instructions']:,} after a warm-up of {run['warmup']:,}"),
        ("cycles", f"{run['cycles']:,}"),
        ("IPC", f"{run['ipc']:.4f}"),
        ("branch MPKI", f"{run['branch_mpki']:.2f}"),
        ("DRAM lines", f"{run['dram']['reads']:,} read, {run['dram']['writes']:,} written"),
        ("energy", f"about {run['energy']['total']:.2f} nJ an instruction"),
    ]
    print_table(["", ""], [facts], numbers=False)
    caches = [
        (level, *(f"{cache[count]:,}" for count in ("accesses", "misses", "merges")), f"{cache['mpki']:.2f}")
        for level, cache in run["caches"].items()
    ]
    print_table(["demands", "accesses", "misses", "merges", "MPKI"], [caches])
    if run["prefetchers"]:
        print_table(
            ["outcome", "count"], [[(OUTCOME_NAMES[key], f"{n:,}") for key, n in run["outcomes"].items()]]
        )
    for level, account in run["prefetchers"].items():
        fates = [(f"  {fate.replace('_', ' ')}", f"{count:,}") for fate, count in account["fates"].items()]
        rates = [(rate.title, rate.text([{"prefetchers": {level: account}}])) for rate in RATES]
        rows = [("requested", f"{account['requested']:,}"), *fates, *rates]
        rows += [("storage bytes", f"{account['storage_bytes']:,}")]
        print_table([printable(f"{account['name']} at {level}"), ""], [rows])
