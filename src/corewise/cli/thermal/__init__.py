"""The commands under `corewise thermal`."""

import typer

from corewise.cli.thermal import compare, report, run, sensors, solve

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.command("solve")(solve.solve)
app.command("compare")(compare.compare)
app.command("sensors")(sensors.sensors)
app.command("run", context_settings={"allow_interspersed_args": False})(run.run)
app.command("report")(report.report)


@app.callback()
def _thermal() -> None:
    """Model a chip's heat, and place tasks so that it stays cool."""
