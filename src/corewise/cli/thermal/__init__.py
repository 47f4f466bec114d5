"""The commands under `corewise thermal`."""

import typer

from corewise.cli.thermal import solve

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.command("solve")(solve.solve)


@app.callback()
def _thermal() -> None:
    """Model a chip's heat, and place tasks so that it stays cool."""
