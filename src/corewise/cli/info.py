from corewise.cli.options import AsJson, TraceFile
from corewise.cli.output import print_json, progress_bar
lazy from corewise.report.table import print_table
lazy from corewise.traces import open_trace
lazy from corewise.traces.summary import summarise


def info(trace: TraceFile, as_json: AsJson = False) -> None:
    """Check a whole trace, and say what it holds."""
    with progress_bar() as progress:
        facts = summarise(progress.following("Reading", open_trace(trace)))
    if as_json:
        print_json(facts)
    else:
        print_table(
            ["", ""], [[(key.replace("_", " "), _text(value)) for key, value in facts.items()]], numbers=False
        )


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return f"{value:,}" if isinstance(value, int) else str(value)
