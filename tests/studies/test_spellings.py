"""The ways in which a prefetcher and its settings may be written."""

import enum
import json
import math
from pathlib import Path

import pytest
from support import SQLITE

import corewise
from corewise.errors import InputError
from corewise.machine.loading import load_machine
from corewise.machine.prefetcher import Prefetcher
from corewise.studies.grids import with_settings
from corewise.studies.policies.prefetchers import parse_choice, parse_choices
from corewise.studies.prefetching.machines import machines_of

MINE = """from corewise.machine.prefetcher import Prefetcher
class Mine(Prefetcher):
    def __init__(self, given=None): pass
    def on_access(self, access): pass
class Unknown(Mine):
    def __init__(self, given: "Lost" = 1): pass
"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c++").mkdir()
    for folder in tmp_path, tmp_path / "c++":
        (folder / "mine.py").write_text(MINE)
    return tmp_path


@pytest.mark.parametrize(
    "name", ["next-line:degree=2@l2", "next-line@l2:degree=2", "sms+next-line:degree=2@L2"]
)
def test_settings_are_added_wherever_the_level_stands(name):
    settings = parse_choices(with_settings(name, {"trigger": "misses"}))[-1].settings
    assert (settings["degree"], settings["level"], settings["trigger"]) == (2, "l2", "misses")


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("0.5", 0.5),
        ("3", 3),
        ("1e+3", 1e3),
        ("true", True),
        *((path, path) for path in ("a+b/c", "me@host/c")),
    ],
)
def test_a_setting_without_a_type_is_what_it_looks_like(home, typed, value):
    mine, other = parse_choices(f"mine.py:Mine:given={typed}@l2+sms")
    assert (repr(mine.settings["given"]), mine.placement.level, other.name) == (repr(value), "l2", "sms")


def test_a_string_from_python_stays_a_string(home):
    assert parse_choice("mine.py:Mine", more={"given": "007"}).settings["given"] == "007"


def test_a_file_may_follow_a_plus_sign(home):
    for file in "c++/mine.py", "./c++/mine.py", home / "mine.py", "~/mine.py":
        assert [each.kind.__name__ for each in parse_choices(f"sms+{file}:Mine")] == ["Sms", "Mine"]


def test_a_machine_may_be_in_the_home_folder(home):
    (home / "it.toml").write_text("core.rob_entries = 99")
    for machine in load_machine("~/it.toml"), *machines_of(["~/it.toml"], home / "c++"):
        assert machine.config.core.rob_entries == 99


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("mine.py:Unknown", r"mine\.py:6: an annotation .* 'Lost' is not defined"),
        ("sarsa:load=lr=0.1,g=2/it.state", "the comma after it ends the path"),
    ],
)
def test_the_cause_is_named(home, typed, cause):
    with pytest.raises(InputError, match=cause):
        parse_choice(typed)


def test_a_choice_among_numbers_can_be_typed(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import enum, typing\n"
        "from corewise.machine.prefetcher import Prefetcher\n"
        "Mode = enum.Enum('Mode', ['SLOW', 'FAST'])\n"
        "class Mine(Prefetcher):\n"
        "    def __init__(self, mode: Mode = Mode.SLOW, ways: typing.Literal[2, 4] = 2): pass\n"
        "    def on_access(self, access): pass\n"
    )
    settings = parse_choice(f"{tmp_path}/mine.py:Mine:mode=2,ways=4").settings
    assert (settings["mode"].name, settings["ways"]) == ("FAST", 4)
    with pytest.raises(InputError, match="ways: Input should be 2 or 4, not '3'"):
        parse_choice(f"{tmp_path}/mine.py:Mine:ways=3")


def test_a_result_has_its_settings_as_plain_json():
    class Mode(enum.Enum):
        FAST = "fast"

    class Typed(Prefetcher):
        def __init__(self, file: Path = Path("a"), mode: Mode = Mode.FAST, most: float = math.inf):
            assert (file, mode) == (Path("a"), Mode.FAST)

        def on_access(self, access):
            pass

    run = corewise.run(SQLITE, Typed, instructions=1000)
    (settings,) = json.loads(json.dumps(run, allow_nan=False))["settings"]["prefetchers"]
    assert (settings["file"], settings["mode"], settings["most"]) == ("a", "fast", "Infinity")
