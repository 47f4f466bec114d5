"""The command line. Each command imports what it needs lazily, so that `--help` is quick."""

import io
import os
import signal
import sys
from typing import Annotated

import typer

from corewise import __version__
from corewise.cli import (
    check,
    compare,
    convert,
    demo,
    explain,
    info,
    listing,
    new,
    record,
    run,
    study,
    suite,
    thermal,
    train,
)
from corewise.cli.options import StrictCommand
from corewise.errors import InputError, printable

BAD_INPUT = 2

app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
app.command("demo")(demo.demo)
app.command("list")(listing.listing)
app.command("run")(run.run)
app.command("compare")(compare.compare)
app.command("explain")(explain.explain)
app.command("study")(study.study)
app.command("new")(new.new)
app.command("check")(check.check)
app.add_typer(train.app, name="train")
app.command("info")(info.info)
app.command("convert")(convert.convert)
app.command("record", context_settings={"allow_interspersed_args": False})(record.record)
app.command("suite")(suite.suite)
app.add_typer(thermal.app, name="thermal")
for group in app, train.app, thermal.app:
    for command in group.registered_commands:
        command.cls = StrictCommand


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"corewise {__version__}")
        raise typer.Exit


@app.callback()
def _corewise(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """A processor that learns what to prefetch and where to run tasks, with simulators to measure it."""


def main() -> None:
    # Our matrices are small, and OpenBLAS's idle threads spin when NumPy is imported.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # As an exception, a kill lets temporary and half-written files be removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # By line, a closed pipe or a full disk shows while it can still be answered.
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        app(prog_name="corewise")
    except InputError as error:
        print(f"corewise: {printable(str(error))}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except OSError as error:
        sys.stdout = None  # What it could not write would fail again at exit.
        sys.exit(f"corewise: {printable(str(error))}")
    except MemoryError:
        sys.exit("corewise: out of memory")
