"""A recorded program does what it does natively: before the window, inside it and after it."""

import os
import subprocess
import sys

import pytest
from recording import needs_extension, quietly

from corewise.errors import InputError
from corewise.recorder.process.launch import Command
from corewise.recorder.recording import record
from corewise.recorder.window import Bounds

CASES = [
    *("strings", "repeats", "oddities", "avx2", "avx512", "threads", "forks", "execs", "timer", "restart"),
    *(
        "faults",
        "traps",
        "stops",
        "crash",
        "killed",
        "jit",
        "plugins",
        "swaps",
        "input",
        "kernel",
        "mappings",
    ),
]


def outcome(folder, arguments, bounds=None):
    """Its output and status, natively if there are no bounds."""
    (folder / "input").write_text("some input")
    with (folder / "input").open() as given, (folder / "output").open("w") as output:
        if bounds:
            command = Command(arguments, os.environ, streams={0: given.fileno(), 1: output.fileno()})
            status = record(command, folder / "trace.cwt", bounds).program.join()
        else:
            status = subprocess.run(arguments, stdin=given, stdout=output, check=False).returncode
    return (folder / "output").read_text(), status


@pytest.mark.parametrize("case", CASES)
def test_inside_the_window(tmp_path, programs, case):
    needs_extension(case)
    arguments = [programs.cases, case, *programs.plugins]
    assert outcome(tmp_path, arguments, Bounds(start_at="main")) == outcome(tmp_path, arguments)


@pytest.mark.parametrize("case", sorted({*CASES} - {"crash", "killed"}))
def test_before_the_window_and_after_it(tmp_path, programs, case):
    needs_extension(case)
    arguments = [programs.cases, case, *programs.plugins]
    assert outcome(tmp_path, arguments, Bounds(count=50, start_at="printf")) == outcome(tmp_path, arguments)


@pytest.mark.parametrize("case", ["strings", "threads", "faults"])
def test_a_static_program(tmp_path, programs, case):
    assert outcome(tmp_path, [programs.static, case], Bounds()) == outcome(tmp_path, [programs.static, case])


def test_exceptions(tmp_path, programs):
    assert outcome(tmp_path, [programs.exceptions], Bounds(start_at="main")) == ("20 3\n", 3)


def test_a_handler_of_the_recorders_own_signal_survives_the_release(tmp_path, programs):
    arguments = [programs.cases, "traps"]
    assert outcome(tmp_path, arguments, Bounds(count=2, start_at="count")) == ("traps 3\n", 5)


@pytest.mark.parametrize(
    ("case", "ending"), [("crash", "-11"), ("aborts", "-6"), ("inherited", "5"), ("input", "5")]
)
def test_the_command_passes_everything_through(tmp_path, programs, case, ending):
    def run(*prefix):
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("LC_", "LANG"))
        }
        done = subprocess.run(
            [*prefix, programs.cases, case], input=b"abc", capture_output=True, env=environment, cwd=tmp_path
        )
        return done.stdout, str(done.returncode)

    assert run(sys.executable, "-m", "corewise", "record", "-o", "trace.cwt", "--") == run()
    assert run()[1] == ending


def test_work_in_another_thread_is_pointed_out(tmp_path, programs):
    def warning(case):
        done = record(quietly([programs.static, case]), tmp_path / "trace.cwt", Bounds())
        done.program.join()
        return done.warning

    assert "other threads or child processes" in warning("pool")
    assert not warning("threads")


def test_a_wrapper_script_is_pointed_out(tmp_path, programs):
    script = quietly(["/bin/sh", "-c", f"{programs.cases} pool; true"])
    with pytest.raises(
        InputError, match=r"before the 1,000,000,000 to skip; \d+% of the CPU time went to other"
    ):
        record(script, tmp_path / "trace.cwt", Bounds(skip=10**9))
    early = record(script, tmp_path / "trace.cwt", Bounds(count=1000), kill=True)
    early.program.join()
    assert "this is the shell" in early.warning
