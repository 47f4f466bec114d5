import pytest
from support import python

MAIN = """\
import os, sys
import constants
from callee import double
from corewise.jit import compiled, component

FROM_ENVIRONMENT = int(os.environ.get("EXTRA", 0))

@component
class Sum:
    def __init__(self): pass
    def run(self, number: int) -> int:
        return double(number) + constants.OFFSET + FROM_ENVIRONMENT

print(compiled(Sum().run)(10), "compiled" if "numba" in sys.modules else "cached")
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "main.py").write_text(MAIN)
    (tmp_path / "callee.py").write_text("def double(number: int) -> int:\n    return 2 * number\n")
    (tmp_path / "constants.py").write_text("OFFSET = 100\n")

    def run(**environment):
        defaults = {"COREWISE_CACHE": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        done = python("main.py", cwd=tmp_path, **defaults | environment)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    assert run() == "120 compiled"
    return run


def test_a_second_start_needs_no_compiler(run):
    assert run() == "120 cached"


def test_whatever_reaches_the_code_recompiles_it(run, tmp_path):
    (tmp_path / "callee.py").write_text("def double(number: int) -> int:\n    return 3 * number\n")
    assert run() == "130 compiled"
    (tmp_path / "constants.py").write_text("OFFSET = 200\n")
    assert run() == "230 compiled"
    assert run(EXTRA="5") == "235 compiled"


def test_a_damaged_file_is_compiled_again(run, tmp_path):
    (stored,) = (tmp_path / "cache").iterdir()
    stored.write_bytes(stored.read_bytes()[:-40])
    assert [run(), run()] == ["120 compiled", "120 cached"]


def test_it_runs_with_nowhere_to_write(run, tmp_path):
    assert run(COREWISE_CACHE=str(tmp_path / "main.py" / "cache")) == "120 compiled"
