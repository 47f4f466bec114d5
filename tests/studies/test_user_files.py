import signal
import sys

import pytest
from support import SQLITE

import corewise
from corewise.errors import ComponentError

HOOK = """\
import signal, sys
from corewise.machine.prefetcher import Prefetcher

class Mine(Prefetcher):
    def on_access(self, access):
        {}
"""


def run(path):
    return corewise.run(SQLITE, f"{path}:Mine", instructions=4000)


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
