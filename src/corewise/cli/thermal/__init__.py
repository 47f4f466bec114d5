"""The commands under `corewise thermal`."""

import typer

from corewise.cli.thermal import compare, solve

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.command("solve")(solve.solve)
app.command("compare")(compare.compare)


@app.callback()
def _thermal() -> None:
    """Model a chip's heat, and place tasks so that it stays cool."""
