import os
import signal
from pathlib import Path
from typing import Annotated

import typer

from corewise.cli.options import Force, count_option
from corewise.cli.output import note
from corewise.errors import InputError
from corewise.files import check_replaceable
from corewise.recorder import check_platform
lazy from corewise.children import end_as
lazy from corewise.recorder.process.launch import Command
lazy from corewise.recorder.recording import record as record_program
lazy from corewise.recorder.window import Bounds


def record(
    program: Annotated[list[str], typer.Argument(metavar="-- PROGRAM [ARG]...", show_default=False)],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="OUT.cwt", help="The trace to write.")],
    skip: Annotated[int | None, count_option("Instructions to run first. [default: 0]")] = None,
    count: Annotated[int | None, count_option("Instructions to record. [default: to the end]")] = None,
    start_at: Annotated[
        str | None, typer.Option(metavar="SYMBOL", help="Count from the first call of this function.")
    ] = None,
    kill: Annotated[bool, typer.Option("--kill", help="End the program when the window is full.")] = False,
    force: Force = False,
) -> None:
    """Record the main thread of a program, with its values and hints. Needs Linux on x86-64."""
    check_platform()
    if output.suffix.lower() != ".cwt":
        raise InputError(f"{output}: end its name with .cwt; `corewise convert` then gives ChampSim's format")
    if count == 0 or start_at == "":
        raise InputError("--count cannot be 0" if count == 0 else "--start-at needs a symbol")
    check_replaceable(output, force)
    try:
        done = record_program(Command(program), output, Bounds(skip or 0, count, start_at), kill)
    except KeyboardInterrupt, SystemExit:
        note(f"corewise: interrupted: the program was ended, and {output} was not written")
        raise
    # From here on it is the program's turn to answer these.
    for from_the_terminal in signal.SIGINT, signal.SIGQUIT:
        signal.signal(from_the_terminal, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda number, _: os.kill(done.program.pid, number))
    note(
        f"Wrote {output}: {done.recorded:,} instructions after {done.skipped:,}, "
        f"from the main thread of {done.work.thread_name} (thread {done.program.pid})"
    )
    if done.warning:
        note(f"Warning: {done.warning}")
    status = done.program.join()
    end_as(0 if kill and status == -signal.SIGKILL else status)
