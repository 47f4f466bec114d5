"""A full disk, Ctrl-C and a closed pipe leave no traceback and no half-written file."""

import os
import resource
import signal
import subprocess
import sys
import time

import pytest
from support import DATA, SQLITE

SMALL = DATA / "version-1.cwt"


def started(*arguments, **options):
    command = [sys.executable, "-m", "corewise", *map(str, arguments)]
    buffered = os.environ | {"PYTHONUNBUFFERED": ""}
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=buffered, **options)


def test_a_full_disk(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    process = started("convert", SMALL, "out.cwt", cwd=tmp_path, preexec_fn=limit_files)
    assert (process.communicate()[1], process.returncode) == ("corewise: out.cwt: File too large\n", 2)
    assert not list(tmp_path.iterdir())


def test_ctrl_c(tmp_path):
    process = started("convert", SQLITE, "out.xz", cwd=tmp_path)
    while not list(tmp_path.iterdir()) and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == ("", 130)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_closed_pipe(options):
    reader, writer = os.pipe()
    os.close(reader)
    process = started("info", SMALL, *options, stdout=writer)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == ("", 1)
