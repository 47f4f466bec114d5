"""Tables for a notebook."""

from corewise.report.markup import notebook_table
from corewise.report.prefetching.summary import Summary


def notebook_tables(summary: Summary) -> str:
    heading, *means = summary.overall()
    rows = [
        [trace, name, *(column.text(summary.cells[trace, name]) for column in summary.columns)]
        for trace in summary.traces
        for name in summary.everyone
    ]
    every = notebook_table("", ["trace", "prefetcher", *(column.title for column in summary.columns)], rows)
    overall = notebook_table("Geometric means", heading, means)
    return f"{overall}<details><summary>Each trace</summary>{every}</details>"
