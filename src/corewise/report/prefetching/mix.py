"""One run of a mix, for the terminal: a column for each core."""

from collections.abc import Callable
from pathlib import Path

from corewise.machine.measurement import Result
from corewise.report.prefetching.terminal import account_rows
from corewise.report.table import print_table
from corewise.studies.prefetching.window import short_name


def print_mix(run: Result) -> None:
    def row(title: str, text: Callable[[Result], str]) -> list[str]:
        return [title, *map(text, cores)]

    def of_level(level: str) -> list[list[str]]:
        accounts = [core["prefetchers"][level] for core in cores]
        rows = [[f"  {title}", *cells] for title, *cells in account_rows(accounts)]
        return [[f"{accounts[0]['name']} at {level}"], *rows]

    cores = run["cores"]
    facts = [
        ("machine", f"{run['machine']}, {len(cores)} cores"),
        ("warm-up", f"{run['warmup']:,} instructions on each"),
        ("weighted speed-up", f"{run['weighted_speedup']:.3f}"),
        ("harmonic speed-up", f"{run['harmonic_speedup']:.3f}"),
    ]
    print_table(["", ""], [facts], numbers=False)
    rows = [
        row("instructions", lambda core: f"{core['instructions']:,}"),
        row("cycles", lambda core: f"{core['cycles']:,}"),
        row("IPC", lambda core: f"{core['ipc']:.4f}"),
        row("IPC alone, no prefetcher", lambda core: f"{core['alone_ipc']:.4f}"),
        row("speed-up over that", lambda core: f"{core['speedup_over_alone']:.3f}"),
        *(
            [f"{level.upper()} MPKI", *(f"{core['caches'][level]['mpki']:.2f}" for core in cores)]
            for level in cores[0]["caches"]
        ),
        row("DRAM lines read", lambda core: f"{core['dram']['reads']:,}"),
        row("DRAM lines written", lambda core: f"{core['dram']['writes']:,}"),
    ]
    print_table(
        row("", lambda core: short_name(Path(core["trace"]))), [rows, *map(of_level, cores[0]["prefetchers"])]
    )
