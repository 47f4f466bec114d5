"""Results for the terminal."""

from corewise.errors import printable
from corewise.machine.measurement import Result
from corewise.report.prefetching.summary import OUTCOME_NAMES, RATES, Summary
from corewise.report.table import print_table

MOST_ROWS = 600
_SHORTER = {"coverage": "cover", "accuracy": "accur", "timeliness": "timely"}


def print_comparison(summary: Summary) -> None:
    if 0 < len(summary.traces) * len(summary.everyone) <= MOST_ROWS:
        _print_traces(summary)
    if summary.prefetchers:
        heading, *means = summary.overall()
        print_table(["geometric mean", *heading[1:]], [means])


def _print_traces(summary: Summary) -> None:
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
    shares = {trace: summary.first_touch_share(trace) for trace in summary.traces}
    if rows := [(trace, f"{share:.0%}") for trace, share in shares.items() if share is not None]:
        print_table([f"{summary.levels[-1].upper()} misses", "first touches"], [rows])


def print_trace(run: Result) -> None:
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
        size = account["storage_bytes"]
        rows = [*account_rows([account]), ["storage bytes", "-" if size is None else f"{size:,}"]]
        print_table([printable(f"{account['name']} at {level}"), ""], [rows])


def account_rows(accounts: list[Result]) -> list[list[str]]:
    """What became of a level's prefetches, with a column for each core."""
    return [
        ["requested", *(f"{each['requested']:,}" for each in accounts)],
        *(
            [f"  {fate.replace('_', ' ')}", *(f"{each['fates'][fate]:,}" for each in accounts)]
            for fate in accounts[0]["fates"]
        ),
        *([rate.title, *(rate.written(each[rate.title]) for each in accounts)] for rate in RATES),
    ]
