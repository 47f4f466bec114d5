import json
import re
import shlex
from pathlib import Path

from support import DATA
from typer.testing import CliRunner

from corewise.cli import app

PAGE = (Path(__file__).parents[2] / "docs" / "from-champsim.md").read_text(encoding="utf-8")


def test_the_pages_commands_run_and_give_the_keys_that_it_names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("program.champsimtrace.xz").symlink_to(DATA / "micro" / "chase_l2.champsimtrace.xz")
    Path("champsim_config.json").write_text('{"L1D": {"prefetcher": "next_line"}}')
    run, *others = (
        shlex.split(re.sub(r"0M\b", "00", line)) for line in re.findall("(?m)^corewise (.*)", PAGE)
    )
    assert [CliRunner().invoke(app, words).exit_code for words in others] == [0, 0]
    result = json.loads(CliRunner().invoke(app, [*run, "--json"]).stdout)
    keys = set(re.findall(r'"(\w+)":', json.dumps(result)))
    last_cells = re.findall(r"(?m)^\|.*\|(.*)\|$", PAGE.partition("## Output")[2])
    named = set(
        re.findall(r"\w+", re.sub(r"<\w+>", "", " ".join(re.findall("`(.*?)`", " ".join(last_cells)))))
    )
    assert len(named) > 15
    assert named <= keys
