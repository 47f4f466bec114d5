import json
import re
from pathlib import Path

from in_process import cli_json
from support import DATA

PAGE = Path(__file__).parents[2] / "docs" / "from-champsim.md"


def test_a_run_has_the_keys_that_the_page_names():
    result = cli_json("run", DATA / "version-1.cwt", "--l1d", "next-line")
    last_cells = re.findall(r"(?m)^\|.*\|(.*)\|$", PAGE.read_text(encoding="utf-8").partition("## Output")[2])
    quoted = " ".join(re.findall("`(.*?)`", " ".join(last_cells)))
    named = set(re.findall(r"\w+", re.sub(r"<\w+>", "", quoted)))
    assert len(named) > 15
    assert named <= set(re.findall(r'"(\w+)":', json.dumps(result)))
