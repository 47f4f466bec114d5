"""Runs of schedulers for the terminal, a notebook and a spreadsheet."""

from html import escape
from typing import Any

from corewise.report.markup import notebook_table
from corewise.report.spreadsheet import Row
from corewise.report.table import print_table
from corewise.report.thermal.summary import Table, ThermalSummary
from corewise.thermal.metrics import Result


def print_comparison(summary: ThermalSummary) -> None:
    for table in summary.tables:
        print(table.title)
        print_table(["", *_headings(table)], [_texts(table)])
    print(*summary.notes, sep="\n")


def notebook_tables(summary: ThermalSummary) -> str:
    tables = [
        notebook_table(each.title, ["scheduler", *_headings(each)], _texts(each)) for each in summary.tables
    ]
    return "".join([*tables, *(f"<p>{escape(note)}</p>" for note in summary.notes)])


def results_rows(runs: list[Result]) -> list[Row]:
    """Each run's figures, then its scenario's settings and its scheduler's."""
    return [
        _scalars({**run, **run["settings"]["scenario"]})
        | {f"scheduler.{key}": value for key, value in _scalars(run["settings"]["scheduler"]).items()}
        for run in runs
    ]


def summary_rows(summary: ThermalSummary) -> list[Row]:
    return [_means(table, name) for table in summary.tables for name in table.schedulers]


def _headings(table: Table) -> list[str]:
    return [column.heading for column in table.columns]


def _texts(table: Table) -> list[list[str]]:
    return [[name, *(column.text(table, name) for column in table.columns)] for name in table.schedulers]


def _means(table: Table, scheduler: str) -> Row:
    row: Row = {"scenario": table.title, "scheduler": scheduler, "runs": len(table.runs[scheduler])}
    for column in table.columns:
        key, estimate = (
            column.key + "_change" * column.change,
            table.estimate(scheduler, column.key, column.change),
        )
        row[key], row[f"{key}_margin"] = estimate or (None, None)
    return row


def _scalars(values: dict[str, Any]) -> Row:
    return {key: value for key, value in values.items() if isinstance(value, str | int | float)}
