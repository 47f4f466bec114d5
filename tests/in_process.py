"""The command line in this process, which saves each call half a second of imports."""

import contextlib
import io
import os
import signal
import subprocess
import sys
from functools import partial
from unittest import mock

import support

from corewise.cli import main


def cli(*arguments, cwd="."):
    command, handler = ["corewise", *map(str, arguments)], signal.getsignal(signal.SIGTERM)
    with (
        contextlib.chdir(cwd),
        mock.patch.object(sys, "argv", command),
        mock.patch.dict(os.environ),
        contextlib.redirect_stdout(io.StringIO()) as output,
        contextlib.redirect_stderr(io.StringIO()) as errors,
    ):
        try:
            main()
        except SystemExit as end:
            status = end.code
        finally:
            signal.signal(signal.SIGTERM, handler)
    return subprocess.CompletedProcess(command, status, output.getvalue(), errors.getvalue())


cli_json, refusal = partial(support.cli_json, run=cli), partial(support.refusal, run=cli)
