from pathlib import Path

from study_support import write_study

from corewise.studies.running.progress import Progress
from corewise.studies.study import run_study

CONFIGURED = """
from pathlib import Path
from corewise.machine.prefetcher import Prefetcher

class Mine(Prefetcher):
    def __init__(self, file: str):
        self.step = int(Path(file).read_text())

    def on_access(self, access):
        access.prefetch(access.line + self.step)
"""


def test_a_study_is_the_same_from_any_folder(tmp_path, monkeypatch):
    def run(name, folder):
        return [run["cycles"] for run in run_study(name, Path(folder), (), None, None, Progress(), 1, None)]

    (home := tmp_path / "home").mkdir()
    write_study(home, 'traces = ["a.cwt"]\nprefetchers = ["mine.py:Mine:file=step.txt"]')
    (home / "mine.py").write_text(CONFIGURED)
    (home / "step.txt").write_text("1")
    (tmp_path / "step.txt").write_text("9")
    monkeypatch.chdir(tmp_path)
    from_outside = run("home/study.toml", "out")
    monkeypatch.chdir(home)
    assert run("study.toml", "out") == from_outside
