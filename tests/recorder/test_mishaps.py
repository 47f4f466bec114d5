"""Whatever goes wrong, there is one clear message, no file and no process left over."""

import os
import platform
import signal
import subprocess
import sys

import psutil
import pytest
from recording import recorded
from support import cli, cli_json, refusal

from corewise.errors import InputError
from corewise.recorder import check_platform
from corewise.recorder.process import tracee

RECORD = sys.executable, "-m", "corewise", "record", "-o", "trace.cwt"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--", "no-such-program"], "no-such-program: cannot be run: No such file"),
        (["--", "/etc/passwd"], "cannot be run: Permission denied"),
        (["--skip", "1e9", "--", "true"], "before the 1,000,000,000 to skip"),
        (["--count", "1e9", "--", "true"], "instructions into the window of 1,000,000,000"),
        (["--start-at", "nowhere", "--", "true"], "without calling nowhere"),
        (["--count", "0", "--", "true"], "--count cannot be 0"),
        (["-o", "trace.xz", "--", "touch", "ran"], "end its name with .cwt"),
        (["-o", "missing/trace.cwt", "--", "touch", "ran"], "the folder missing does not exist"),
    ],
)
def test_refusals(tmp_path, arguments, cause):
    output = [] if "-o" in arguments else ["-o", "trace.cwt"]
    assert cause in refusal("record", *output, *arguments, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_trace_is_replaced_only_by_force(tmp_path):
    (tmp_path / "trace.cwt").write_text("precious")
    assert "--force" in refusal("record", "-o", "trace.cwt", "--", "true", cwd=tmp_path)
    done = cli(
        "record", "-o", "trace.cwt", "--force", "--count", "5k", "--kill", "sleep", "100", cwd=tmp_path
    )
    assert (done.returncode, "5,000 instructions after 0, from the main thread of sleep" in done.stderr) == (
        0,
        True,
    )
    assert cli_json("info", tmp_path / "trace.cwt")["has_values"]


def test_a_refused_ptrace(tmp_path, monkeypatch):
    # The kernel refuses a second tracer just as it refuses a forbidden one.
    seize = tracee.Tracee.seize
    monkeypatch.setattr(tracee.Tracee, "seize", lambda self: (seize(self), seize(self)))
    before = psutil.Process().children()
    with pytest.raises(InputError, match=r"ptrace was refused \(Operation not permitted\)"):
        recorded(tmp_path, ["/bin/touch", str(tmp_path / "ran")])
    assert (list(tmp_path.iterdir()), psutil.Process().children()) == ([], before)


def test_on_a_full_disk_the_program_still_finishes(tmp_path, programs, monkeypatch):
    def full(self, stored):
        raise OSError(28, os.strerror(28))

    monkeypatch.setattr("corewise.traces.cwt_writer.Writer._frame", full)
    with pytest.raises(InputError, match=r"trace\.cwt: No space left on device"):
        recorded(
            tmp_path,
            ["/bin/sh", "-c", f"i=0; while [ $i -lt 999 ]; do i=$((i+1)); done; : > {tmp_path}/done"],
        )
    assert [each.name for each in tmp_path.iterdir()] == ["done"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interruption_leaves_no_process(tmp_path, programs, number):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*RECORD, "--", programs.static, "sleeps"], cwd=tmp_path, **pipes) as recorder:
        assert recorder.stdout.readline() == "asleep\n"
        recorder.send_signal(number)
        # The pipes close only when the program has ended too.
        _, message = recorder.communicate(timeout=60)
    assert recorder.returncode != 0
    assert not (tmp_path / "trace.cwt").exists()
    if number != signal.SIGKILL:
        assert "interrupted: the program was ended, and trace.cwt was not written" in message
        assert not list(tmp_path.iterdir())


def test_another_platform(monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "arm64")
    with pytest.raises(InputError, match="needs Linux on x86-64, and this is Linux on arm64"):
        check_platform()
