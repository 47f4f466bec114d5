"""Trouble outside corewise leaves no traceback, no half-written file and no wrong result."""

import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import DATA, SQLITE, cli

import corewise

SMALL = DATA / "version-1.cwt"


def started(*arguments, environment=None, **options):
    command = [sys.executable, "-m", "corewise", *map(str, arguments)]
    buffered = os.environ | {"PYTHONUNBUFFERED": ""} | (environment or {})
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


def test_several_cold_starts_at_once(tmp_path):
    cold = {"COREWISE_CACHE": str(tmp_path)}
    processes = [started("info", SMALL, environment=cold, stdout=subprocess.PIPE) for _ in range(3)]
    expected = cli("info", SMALL).stdout
    assert [each.communicate() for each in processes] == [(expected, "")] * 3
    assert {each.suffix for each in tmp_path.iterdir()} == {".code"}
    assert cli("info", SMALL, **cold).stdout == expected


def test_a_read_only_install_and_an_unwritable_home(tmp_path):
    """Modes do not stop root, so the home lies under a file, and the install is watched for changes."""

    def changed_at():
        return {path: path.stat().st_ctime_ns for path in tmp_path.rglob("*")}

    shutil.copytree(Path(corewise.__file__).parent, tmp_path / "corewise")
    home, before = str(SMALL / "home"), changed_at()
    nowhere = {"HOME": home, "XDG_CACHE_HOME": home, "COREWISE_CACHE": "", "PYTHONDONTWRITEBYTECODE": "1"}
    arguments = "run", SMALL, "--l1d", "next-line", "--json"
    done = cli(*arguments, cwd=tmp_path, PYTHONPATH=str(tmp_path), **nowhere)
    assert (done.stdout, done.stderr, changed_at()) == (cli(*arguments).stdout, "", before)
