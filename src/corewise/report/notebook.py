"""Tables for a notebook."""

from collections.abc import Iterable, Sequence
from html import escape

from corewise.report.summary import Summary
from corewise.report.thermal_summary import ThermalSummary


def prefetcher_tables(summary: Summary) -> str:
    heading, *means = summary.overall()
    rows = [
        [trace, name, *(column.text(summary.cells[trace, name]) for column in summary.columns)]
        for trace in summary.traces
        for name in summary.everyone
    ]
    every = _table("", ["trace", "prefetcher", *(column.title for column in summary.columns)], rows)
    return (
        f"{_table('Geometric means', heading, means)}<details><summary>Each trace</summary>{every}</details>"
    )


def scheduler_tables(summary: ThermalSummary) -> str:
    tables = [
        _table(
            table.title,
            ["scheduler", *(column.heading for column in table.columns)],
            [[name, *(column.text(table, name) for column in table.columns)] for name in table.schedulers],
        )
        for table in summary.tables
    ]
    return "".join([*tables, *(f"<p>{escape(note)}</p>" for note in summary.notes)])


def _table(caption: str, heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(line("td", row) for row in rows)
    # The classes keep a notebook from reading dollar signs in names as mathematics.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(caption)}</caption>'
        f"<thead>{line('th', heading)}</thead><tbody>{body}</tbody></table>"
    )
