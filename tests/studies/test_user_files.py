import importlib
import signal
import sys

import pytest
from support import SQLITE

import corewise
from corewise.errors import ComponentError
from corewise.studies.prefetching.study_file import load_study

HOOK = """\
import signal, sys
from corewise.machine.prefetcher import Prefetcher

class Mine(Prefetcher):
    def on_access(self, access):
        {}
"""
COMPILED = """\
from pathlib import Path
import reloaded_helper
from corewise.jit import component
from corewise.machine.prefetcher import Access, Prefetcher

DEGREE = int(Path(__file__).with_name("degree").read_text())

@component
class Mine(Prefetcher):
    degree: int

    def __init__(self) -> None:
        self.degree = DEGREE

    def on_access(self, access: Access) -> None:
        for ahead in range(self.degree + reloaded_helper.MORE):
            access.prefetch(access.line + ahead + 1)
"""


def run(path):
    return corewise.run(SQLITE, f"{path}:Mine", instructions=4000)


def test_each_call_sees_new_data_and_reloaded_modules(tmp_path):
    def requested():
        return run(tmp_path / "mine.py")["prefetchers"]["l1d"]["requested"]

    (tmp_path / "mine.py").write_text(COMPILED)
    (tmp_path / "reloaded_helper.py").write_text("MORE = 0")
    (tmp_path / "degree").write_text("0")
    assert not requested()
    (tmp_path / "degree").write_text("1")
    assert requested()
    (tmp_path / "reloaded_helper.py").write_text("MORE = -1")
    importlib.reload(sys.modules["reloaded_helper"])
    assert not requested()


def test_a_sweep_runs_its_file_once(tmp_path):
    (tmp_path / "mine.py").write_text(HOOK.format("pass"))
    sweep = '{ name = "mine.py:Mine", level = ["l1d", "l2"] }'
    (tmp_path / "study.toml").write_text(f"traces = ['{SQLITE}']\nprefetchers = [{sweep}]")
    _, (first,), (second,) = load_study(str(tmp_path / "study.toml")).prefetchers.values()
    assert first.kind is second.kind


def test_an_exit_is_blamed_on_its_line(tmp_path):
    (tmp_path / "mine.py").write_text(HOOK.format("sys.exit(0)"))
    with pytest.raises(ComponentError, match=r"mine\.py:6: SystemExit: 0"):
        run(tmp_path / "mine.py")


def test_a_kill_during_a_hook_is_not_blamed_on_it(tmp_path):
    (tmp_path / "mine.py").write_text(HOOK.format("signal.raise_signal(signal.SIGTERM)"))
    earlier = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with pytest.raises(SystemExit, match="143"):
            run(tmp_path / "mine.py")
    finally:
        signal.signal(signal.SIGTERM, earlier)
