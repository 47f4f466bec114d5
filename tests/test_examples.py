"""The examples that need no large download."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: runpy.run_path(str(EXAMPLES / f"{name}.py"))


def test_the_researchers_day(example, capsys):
    assert len(example("researchers_day")["frame"]) == 12
    assert "gap closed" in capsys.readouterr().out
    assert Path("speedups.pdf").read_bytes().startswith(b"%PDF")


def test_train_and_test(example, capsys):
    example("train_and_test")
    assert "sarsa-dqn:load=lemon.state,frozen=true" in capsys.readouterr().out


def test_the_bandit_beats_no_prefetcher(example):
    assert example("bandit_in_gymnasium")["speedup"] > 1.05
