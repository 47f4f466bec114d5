import csv
import json
import os
import pty
import re
import shutil
import subprocess
import sys

import pytest
from in_process import cli, cli_json, refusal
from support import DATA, POCKETSPHINX, SQLITE, python

SHORT = "--warmup", "20k", "--instructions", "1e5"
CHASE = DATA / "micro" / "chase_l2.champsimtrace.xz"


def test_run_reports_results_settings_and_versions():
    result = cli_json("run", SQLITE, "--l1d", "next-line:degree=2", "--l2", "sms", *SHORT, "--seed", 3)
    assert (result["instructions"], result["warmup"], result["seed"]) == (100_000, 20_000, 3)
    assert result["ipc"] == result["instructions"] / result["cycles"]
    assert result["caches"]["l1d"]["mpki"] >= result["caches"]["llc"]["mpki"] > 0
    assert {level: each["name"] for level, each in result["prefetchers"].items()} == {
        "l1d": "next-line",
        "l2": "sms",
    }
    assert result["settings"]["prefetchers"][0]["degree"] == 2
    assert result["settings"]["machine"]["l1d"]["ways"] == 12
    assert result["versions"].keys() >= {"corewise", "numba"}


def test_the_tables_show_the_same_numbers():
    result, table = (
        cli_json("run", SQLITE, "--l1d", "sms", *SHORT),
        cli("run", SQLITE, "--l1d", "sms", *SHORT).stdout,
    )
    assert re.search(rf"IPC +{result['ipc']:.4f}", table)
    assert re.search(rf"timely +{result['prefetchers']['l1d']['fates']['timely']:,}", table)
    assert re.search(rf"sms +{result['ipc']:.3f}", cli("compare", SQLITE, "-p", "sms", *SHORT).stdout)


def test_the_warm_up_is_the_first_fifth():
    length = cli_json("info", CHASE)["instructions"]
    whole, part = cli_json("run", CHASE), cli_json("run", CHASE, "--instructions", 8000)
    assert (whole["warmup"], whole["instructions"]) == (length // 5, length - length // 5)
    assert (part["warmup"], part["instructions"]) == (2000, 8000)


def test_compare_adds_the_baseline_and_agrees_with_run():
    runs = cli_json("compare", SQLITE, POCKETSPHINX, "-p", "sms@l2", "-p", "next-line+context", *SHORT)[
        "runs"
    ]
    assert [run["prefetcher"] for run in runs] == ["none", "sms@l2", "next-line+context"] * 2
    assert runs[4]["speedup"] == runs[4]["ipc"] / runs[3]["ipc"]
    assert runs[4]["cycles"] == cli_json("run", POCKETSPHINX, "--l2", "sms", *SHORT)["cycles"]
    assert [member["name"] for member in runs[2]["prefetchers"]["l1d"]["members"]] == ["next-line", "context"]


def test_a_converted_trace_gives_the_same_result(tmp_path):
    theirs, ours = tmp_path / "theirs.champsimtrace.zst", tmp_path / "ours.cwt"
    assert cli("convert", SQLITE, theirs, "--instructions", "300k").returncode == 0
    assert cli("convert", theirs, ours).returncode == 0
    assert cli_json("run", theirs)["cycles"] == cli_json("run", ours)["cycles"]
    facts = cli_json("info", ours)
    assert (facts["instructions"], facts["has_values"]) == (300_000, False)
    assert facts["loads"] > facts["stores"] > 0
    assert facts["branches"] > 0
    assert "exists already" in refusal("convert", CHASE, ours)
    assert "being read" in refusal("convert", ours, ours, "--force")
    assert "being read" in refusal("train", "prefetcher", "sarsa", ours, "-o", ours, "--force")
    assert "ends in .xz" in refusal("convert", ours, tmp_path / "chase.gzip")
    assert cli_json("info", ours) == facts


@pytest.mark.parametrize(
    "arguments",
    [
        ("run", CHASE, "--l1d", "next-line", "--l1d", "sms"),
        ("compare", CHASE, "-p", "sms", "-p", "bop", "-m", "dpc4", "--machine=peled"),
        ("thermal", "compare", "--load", 0.3, "--load", 0.8),
    ],
)
def test_an_option_of_one_value_is_refused_twice(arguments):
    assert "is given twice" in refusal(*arguments)


def test_a_champsim_configuration_brings_its_prefetchers(tmp_path):
    (tmp_path / "m.json").write_text('{"L1D": {"prefetcher": "next_line"}}')
    assert cli_json("run", CHASE, "-m", tmp_path / "m.json")["prefetchers"]["l1d"]["name"] == "next-line"
    assert cli_json("run", CHASE, "-m", tmp_path / "m.json", "--l1d", "none")["prefetchers"] == {}


def test_a_new_prefetcher_runs(tmp_path):
    cli("new", "prefetcher", "stride", cwd=tmp_path)
    runs = cli_json("compare", CHASE, "-p", "stride.py:Stride:degree=8", cwd=tmp_path)["runs"]
    assert runs[1]["speedup"] > 1.5


def test_a_study_writes_its_results(tmp_path, monkeypatch):
    monkeypatch.setattr("corewise.report.prefetching.page.drawings_of", lambda summary: {})
    (tmp_path / "traces").mkdir()
    shutil.copy(SQLITE, tmp_path / "traces" / "a.cwt")
    shutil.copy(CHASE, tmp_path / "=1+1.xz")
    (tmp_path / "study.toml").write_text(
        'traces = ["traces/*.cwt", "=1+1.xz"]\nprefetchers = ["sms", "sarsa-dqn:gamma=0.5"]\n'
        'seeds = [0, 1]\nwarmup = "1k"\ninstructions = 9000\n'
    )
    assert cli("study", "study.toml", "-o", "out", cwd=tmp_path).returncode == 0
    rows = list(csv.DictReader((tmp_path / "out" / "results.csv").read_text().splitlines()))
    runs = json.loads((tmp_path / "out" / "results.json").read_text())["runs"]
    assert len(rows) == 2 * 3 * 2
    assert [float(row["ipc"]) for row in rows] == [run["ipc"] for run in runs]
    assert {row["trace"] for row in rows} == {"traces/a.cwt", "'=1+1.xz"}
    assert (tmp_path / "out" / "report.html").exists()


def test_the_demo_ends_in_a_table_and_a_report(tmp_path):
    done = cli("demo", cwd=tmp_path)
    speedups = dict(re.findall(r"^(sms|semantic|sarsa-dqn) +(\d\.\d+)", done.stdout, re.MULTILINE))
    assert float(speedups["semantic"]) > float(speedups["sarsa-dqn"]) > max(float(speedups["sms"]), 1)
    assert (tmp_path / "corewise-demo" / "report.html").stat().st_size > 50_000


def test_list_has_every_setting():
    listed = {each["name"]: each for each in cli_json("list")["prefetchers"]}
    assert listed["next-line"]["settings"]["degree"] == 1
    assert all(name in cli("list").stdout for name in ("stems", "peled", "presets: literal"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "absent.xz"], "absent.xz: No such file"),
        (["run", "."], "not a regular file"),
        (["run", __file__], "it is a text file"),
        (["run", SQLITE, "--instructions", "5M"], "has 4,000,000 instructions"),
        (["run", CHASE, "--instructions", "5M"], "has 32,000 instructions"),
        (["run", CHASE, "--warmup", "5M"], "leaves none to measure"),
        (["run", CHASE, "--instructions", "0"], "nothing to measure"),
        (["run", CHASE, "--l1d", "sarsa_dqn"], "did you mean 'sarsa-dqn'"),
        (["run", CHASE, "--l1d", "sms:degre=2"], "did you mean 'degree'"),
        (["run", CHASE, "--l1d", "next-line:degree=0"], "degree: Input should be greater than or equal to 1"),
        (["run", CHASE, "--l1d", "sarsa:gamma=nan"], "gamma"),
        (["run", CHASE, "--l1d", "sarsa:peak=200"], "nearest < peak < farthest"),
        (["run", CHASE, "--l1d", "sms@l2"], "both l1d and l2"),
        (["run", CHASE, "--llc", "sms", "-m", "peled"], "this machine has no llc"),
        (["run", CHASE, "-m", "champsin"], "did you mean 'champsim'"),
        (["compare", CHASE, "-p", "sms@l3"], "unknown level 'l3'"),
        (["compare", CHASE, "-p", "absent.py:Mine"], "absent.py: no such file"),
        (["compare", CHASE, "-p", "sms", "-o", "trace.xz"], "must end in .html"),
        (["compare", CHASE, "-p", "sms", "-o", "absent/report.html"], "does not exist"),
        (["study", "dmeo"], "did you mean 'demo'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_line_and_leaves_nothing(tmp_path, arguments, cause):
    assert cause in refusal(*arguments, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("count", ["1.5", "-3", "2X", "1,5M", "1e99"])
def test_a_bad_count_is_refused(count):
    done = cli("run", CHASE, f"--warmup={count}")
    assert done.returncode == 2
    assert repr(count) in done.stderr


def test_help_imports_nothing_heavy():
    imported = python("-X", "importtime", "-m", "corewise", "--help").stderr
    assert "typer" in imported
    assert not re.search(r"\b(numpy|numba|pydantic|matplotlib)\b", imported)


def test_a_terminal_gets_a_progress_bar():
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "corewise", "run", SQLITE, "--json"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(terminal)
        shown = b""
        while b"Simulating" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert b"Reading" in shown
