import pytest
from support import SQLITE, build, refusal

from corewise.errors import ComponentError, InputError
from corewise.machine.measurement import measure
from corewise.studies.policies.user_files import blamed_on
from corewise.traces.synthetic import strides

SOURCE = """\
from corewise.jit import Ints, component
from corewise.machine.prefetcher import Access, Prefetcher

import math
LOOKUP = [1, 2]
@component
class Mine(Prefetcher):
    count: int
    table: Ints

    def __init__(self) -> None:
        self.table = Ints(4, bits=8)

    def half(self, number: int) -> int:
        return {result}

    def on_access(self, access: Access) -> None:
        self.count += self.half(2)
        {statement}
"""
RESULT_LINE, STATEMENT_LINE = 15, 19


def written(folder, statement="pass", result="number // 2"):
    path = folder / "mine.py"
    path.write_text(SOURCE.format(statement=statement, result=result))
    return path


def mistake(path):
    trace, name = strides([1], loads=10), f"{path}:Mine"
    with pytest.raises(ComponentError) as raised, blamed_on(name):
        measure(build(trace, name), trace, 0)
    assert raised.value.filename == str(path)
    assert "\n" not in raised.value.cause
    assert len(raised.value.cause) < 160
    return raised.value


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("self.count = access.line / 2", "float in the int field 'count'"),
        ("self.table[0] = 0.5", "float in the int array"),
        ("self.table[self.count & 3] += 0.5", "float in the int array"),
        ("access.prefetch(access.line * 1.5)", "takes int as 'line', not float"),
        ("access.prefetch()", "missing a required argument"),
        ("self.table[4] = 1", "IndexError: index out of range"),
        ("self.count = self.table[-1]", "IndexError: index out of range"),
        ("self.count = self.table[0.5]", "no such operation"),
        ("self.count = 1 // self.table[0]", "ZeroDivisionError"),
        ("self.count = (1, 2)[access.line]", "IndexError"),
        ("self.count = 0 ** (self.count - 9)", "ZeroDivisionError"),
        ("self.count = 2 ** -self.count", "needs a float base"),
        ("self.count = pow(2, -self.count)", "needs a float base"),
        ("self.count <<= -self.count", "negative shift count"),
        ("self.count = int(math.log2(self.count - 1))", "math domain error"),
        ("self.count &= ~access.hit", "~ of a bool"),
        ("self.count = access.lien", "Access declares no field or method 'lien'"),
        ("self.undeclared = 1", "Mine declares no field or method 'undeclared'"),
        ("self.table = self.table", "only number fields"),
        ("self.count = access.line + 'x'", "no such operation"),
        ("self.count = len([access.line])", "does not support lists"),
        ("self.count = LOOKUP[0]", "LOOKUP"),
        ("self.count = missing", "missing"),
        ("self.count = sum(x for x in range(3))", "does not support"),
        ("import os", "does not support"),
        ("print(access.line)", "cannot print"),
        ("raise ValueError('my own')", "ValueError: my own"),
        ("assert self.count < 0", "AssertionError"),
        ("self.count = (", "SyntaxError"),
    ],
)
def test_a_mistake_is_one_short_line_with_its_place(tmp_path, statement, cause):
    error = mistake(written(tmp_path, statement))
    assert cause in error.cause
    assert error.line == STATEMENT_LINE


def test_a_float_returned_as_an_int_is_refused(tmp_path):
    error = mistake(written(tmp_path, result="number / 2"))
    assert (error.line, error.cause) == (RESULT_LINE, "returns float, but is declared to return int")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("self.table = Ints(4, bits=8)", "pass", "never assigns the field 'table'"),
        ("Ints(4, bits=8)", "[0] * 4", "declared as Ints, not list"),
        ("count: int", "count: list", "a field is an int"),
        ("access: Access", "access", "needs a type"),
        ("access: Access", "access: int", "must be declared as on_access(self, access: Access) -> None"),
        ("return number // 2", "if number: found = 1\n        return found", "'found' may have no value"),
        ("self, number", "self, *, number", "does not support * or /"),
        ("number: int", "number: int, by: int = 1e3", "default of 'by'"),
        ("bits=8)", "bits=8); self.on_access = self.half", "ignore the assignment to 'on_access'"),
        ("def on_access", "def on_acess", "did you mean 'on_access'"),
    ],
)
def test_a_mistake_in_a_declaration_names_the_file(tmp_path, old, new, cause):
    path = written(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    assert cause in mistake(path).cause


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("bits=8)", "bits=8); self.placement = None", "set placement in the class"),
        ("def on_access", "def on_value", "on_value is called only with needs"),
        (
            "@component\nclass Mine(Prefetcher)",
            "from corewise.prefetchers.sms import Sms\nclass Mine(Sms)",
            "needs @component too",
        ),
    ],
)
def test_a_declaration_that_would_be_ignored_is_refused(tmp_path, old, new, cause):
    path = written(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        build(strides([1], loads=10), f"{path}:Mine")


@pytest.mark.parametrize("interpreted", ["0", "1"])
@pytest.mark.parametrize("statement", ["self.table[-1] = 1", "self.count = 0.5"])
def test_the_command_line_gives_the_place_compiled_or_not(tmp_path, interpreted, statement):
    path = written(tmp_path, statement)
    message = refusal(
        "run", SQLITE, "--l1d", f"{path}:Mine", "--instructions", 100, NUMBA_DISABLE_JIT=interpreted
    )
    assert f"{path}:{STATEMENT_LINE}: " in message
