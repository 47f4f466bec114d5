import hashlib
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from study_support import CHASE, eventually, plan_of, started, study, write_study
from support import DATA, POCKETSPHINX

from corewise.errors import InputError
from corewise.machine.prefetcher import Prefetcher
from corewise.prefetchers.ip_stride import IpStride
from corewise.prefetchers.sms import Sms
from corewise.report.folder import save_study
from corewise.report.prefetching.summary import Summary
from corewise.studies.policies.prefetchers import parse_choices
from corewise.studies.prefetching.jobs import Simulation
from corewise.studies.prefetching.runner import run_plan
from corewise.studies.running import code, digests
from corewise.studies.running.progress import Progress
from corewise.studies.running.runner import FailedRunsError, runner_for
from corewise.studies.running.store import Store
from corewise.studies.scheduling.job import ThermalRun
from corewise.studies.scheduling.runner import run_thermal_plan
from corewise.studies.scheduling.study_file import load_thermal_study


def stored(folder):
    return {path.name: path.stat().st_mtime_ns for path in (folder / "runs").glob("*.jsonl")}


@pytest.mark.parametrize(
    ("ending", "status"), [(signal.SIGKILL, -9), (signal.SIGTERM, 143), (signal.SIGINT, 130)]
)
def test_a_killed_study_resumes_with_nothing_lost_or_doubled(tmp_path, ending, status):
    shutil.copy(CHASE, tmp_path / "b.xz")
    write_study(tmp_path, 'traces = ["b.xz"]\nprefetchers = ["ahead.py:Ahead:fault=wait"]\nseeds = [0, 1, 2]')
    command = [sys.executable, "-m", "corewise", "study", "study.toml", "-o", ".", "-j", "1"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as first:
        try:
            eventually(lambda: len(started(tmp_path)) == 2 and len(stored(tmp_path)) == 3)
            child = psutil.Process(started(tmp_path)[1][2])
        finally:
            first.send_signal(ending)
        assert "Traceback" not in first.communicate(timeout=60)[1]
    assert first.returncode == status
    eventually(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
    before = stored(tmp_path)
    (tmp_path / "log.go").touch()
    runs = study(tmp_path)
    assert [seed for _, seed, *_ in started(tmp_path)] == [0, 1, 1, 2]
    assert before.items() < stored(tmp_path).items()
    assert not (tmp_path / "runs" / "staged").exists()
    assert runs == study(tmp_path, store=None)


def test_only_what_has_changed_is_run_again(tmp_path):
    helper = write_study(tmp_path, 'traces = ["*.cwt"]\nprefetchers = ["next-line", "ahead.py:Ahead"]')
    first, before = study(tmp_path), stored(tmp_path)
    (tmp_path / "a.cwt").rename(tmp_path / "renamed.cwt")
    os.utime(tmp_path / "ahead.py")
    assert [run["cycles"] for run in study(tmp_path)] == [run["cycles"] for run in first]
    assert stored(tmp_path) == before

    helper.write_text("STEP = 2\n")
    edited = study(tmp_path)
    assert len(stored(tmp_path).items() - before.items()) == 1
    assert edited[2]["prefetchers"] != first[2]["prefetchers"]

    status = (tmp_path / "renamed.cwt").stat()
    shutil.copyfile(POCKETSPHINX, tmp_path / "renamed.cwt")
    os.utime(tmp_path / "renamed.cwt", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert study(tmp_path)[0]["cycles"] != first[0]["cycles"]


def test_a_shipped_policy_s_key_has_its_own_files_and_no_other_s():
    sms, stride = (set(code.code_of(kind).own_files) for kind in (Sms, IpStride))
    assert {"prefetchers/sms.py", "prefetchers/parts/table.py"} <= sms
    assert "prefetchers/sms.py" not in stride
    for job, reached in (Simulation, "machine/memory/dram.py"), (ThermalRun, "thermal/network.py"):
        files = code.code_of(job).own_files
        assert reached in files
        assert not [name for name in files if name.startswith(("prefetchers", "schedulers", "report"))]


def test_a_worker_with_another_corewise_refuses():
    with pytest.raises(InputError, match="corewise differs"):
        code.load(replace(code.code_of(Sms), own_digest="other"), "Sms")


def test_an_unchanged_trace_is_not_read_again(tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "SETTLING_SECONDS", 0)
    (tmp_path / "trace").write_bytes(b"content")
    digest = digests.content_digest(tmp_path / "trace")
    digests._remembered.cache_clear()
    monkeypatch.delattr(hashlib, "file_digest")
    assert digests.content_digest(tmp_path / "trace") == digest == hashlib.sha256(b"content").hexdigest()


READER = """
import os, tempfile
from pathlib import Path
from corewise.machine.prefetcher import Prefetcher

HERE = Path(__file__).resolve().parent
STEP = sum(int(path.read_text()) for path in (HERE / "data").iterdir())

class Reader(Prefetcher):
    def __init__(self):
        self.step = STEP + int(os.getenv("MORE", 0))
        with tempfile.NamedTemporaryFile() as scratch:
            Path(scratch.name).read_text()
        self.step += os.path.exists(HERE / "tuned") + (HERE / "flag").is_file()
        if not (HERE / "logs").exists():
            (HERE / "logs").mkdir()
        with tempfile.TemporaryDirectory() as scratch:
            os.path.isdir(scratch)

    def on_access(self, access):
        access.prefetch(access.line + self.step)
"""


def test_what_a_policy_reads_by_itself_counts_too(tmp_path, monkeypatch):
    first = tmp_path / "first"

    def is_done(folder=first):
        plan = plan_of(folder)
        job = Simulation(
            plan.machines[0], "", [*plan.prefetchers.values()][1], 0, plan.window(plan.traces[0])
        )
        with runner_for(plan.store, Progress(), 1, None) as runner:
            return runner.is_done(job)

    (first / "data").mkdir(parents=True)
    write_study(first, 'traces = ["a.cwt"]\nprefetchers = ["reader.py:Reader"]\nseeds = [0, 1]')
    (first / "reader.py").write_text(READER)
    (first / "data" / "step").write_text("1")
    before = study(first)
    (first / "unrelated").touch()
    assert is_done()
    assert not is_done(shutil.copytree(first, tmp_path / "copy"))
    with monkeypatch.context() as patch:
        patch.setenv("MORE", "1")
        assert not is_done()
    for optional in "data/another", "tuned", "flag":
        (first / optional).write_text("1")
        assert not is_done()
        (first / optional).unlink()
    assert is_done()
    (first / "data" / "step").write_text("5")
    assert [old == new for old, new in zip(before, study(first), strict=True)] == [True, False] * 2


def test_copies_of_a_policy_keep_their_own_data(tmp_path):
    write_study(
        tmp_path, 'traces = ["a.cwt"]\nprefetchers = ["a/r.py:Reader", "b/r.py:Reader"]\nseeds = [0, 1]'
    )
    for name, step in ("a", "1"), ("b", "8"):
        (tmp_path / name / "data").mkdir(parents=True)
        (tmp_path / name / "data" / "step").write_text(step)
        (tmp_path / name / "r.py").write_text(READER)
    runs, before = study(tmp_path), stored(tmp_path)
    assert runs == study(tmp_path, store=None) == study(tmp_path)
    assert stored(tmp_path) == before
    (tmp_path / "a" / "data" / "step").write_text("4")
    assert [old == new for old, new in zip(runs, study(tmp_path), strict=True)] == [True, False, True] * 2


MODES = """
import enum
from corewise.machine.prefetcher import Prefetcher

class Mode(enum.Enum):
    ON = "on"
    OFF = "off"

class Near(Prefetcher):
    step = 1

    def __init__(self, mode: Mode = Mode.ON):
        self.mode = mode

    def on_access(self, access):
        if self.mode is Mode.ON:
            access.prefetch(access.line + self.step)

class Far(Near):
    step = 9
"""


def test_the_classes_of_one_file_reach_a_worker_whatever_their_kind(tmp_path):
    write_study(tmp_path, 'traces = ["a.cwt"]\nprefetchers = ["m.py:Near", "m.py:Far", "m.py:Far:mode=off"]')
    (tmp_path / "m.py").write_text(MODES)
    accounts = [run["prefetchers"] for run in study(tmp_path)]
    assert accounts == [run["prefetchers"] for run in study(tmp_path, store=None)]
    assert [bool(each["l1d"]["requested"]) for each in accounts[1:]] == [True, True, False]


@given(st.data())
def test_a_damaged_or_misplaced_run_counts_as_missing(tmp_path_factory, data):
    store = Store(tmp_path_factory.mktemp("store"))
    store.put("key", {"cycles": 1234})
    (path,) = store.folder.iterdir()
    whole = path.read_bytes()
    at, bit = data.draw(st.integers(0, len(whole) - 1)), data.draw(st.integers(0, 7))
    assert store.get("key") == {"cycles": 1234}
    assert store.get(shutil.copy(path, path.with_stem("other")).stem) is None
    for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 1 << bit]) + whole[at + 1 :]:
        path.write_bytes(damaged)
        assert store.get("key") is None


def test_a_stored_run_of_version_1_still_opens():
    assert Store(DATA).get("version-1-run")["result"]["instructions"] == 4000


def test_failures_are_reported_and_the_rest_go_on(tmp_path, monkeypatch):
    (tmp_path / "short.xz").write_bytes(CHASE.read_bytes())
    faults = '{ name = "ahead.py:Ahead", label = "A", fault = ["raise", "crash", "no"] }'
    write_study(tmp_path, f'traces = ["a.cwt", "short.xz"]\nprefetchers = [{faults}]\nseeds = [0, 1]')
    with pytest.raises(FailedRunsError) as caught:
        run_plan(replace(plan_of(tmp_path), instructions=40_000), workers=1)
    runs, (short, raised, crashed) = caught.value.runs, caught.value.failures
    assert "has 32,000 instructions" in short
    assert "A:fault=raise, champsim, seed 1" in raised
    assert raised.endswith("ahead.py:18: KeyError: 'lost'")
    assert "A:fault=crash, champsim, seed 1: its process ended: Killed" in crashed
    assert [run["prefetcher"] for run in runs if run["seed"] == 1] == ["none", "A:fault=no"]
    assert [row[1] == "incomplete" for row in Summary(runs).overall()[1:]] == [True, True, False]
    monkeypatch.setattr("corewise.report.prefetching.page.drawings_of", lambda summary: {})
    save_study(tmp_path, runs, caught.value.failures)
    assert "3 failed" in (tmp_path / "report.html").read_text()
    assert (tmp_path / "failures.txt").read_text().splitlines() == caught.value.failures


def test_a_class_in_no_file_runs_here_and_is_not_stored(tmp_path):
    class Cell(Prefetcher):
        def __init__(self, degree):
            pass

        def on_access(self, access):
            access.prefetch(access.line + 1)

    write_study(tmp_path, 'traces = ["a.cwt"]\nprefetchers = ["none"]')
    choice = replace(parse_choices("next-line")[0], kind=Cell)
    (run,) = run_plan(replace(plan_of(tmp_path), prefetchers={"cell": [choice]}))
    assert run["prefetchers"]["l1d"]["requested"] > 0
    assert not stored(tmp_path)


def test_schedulers_are_swept_and_resumed_too(tmp_path):
    def run(store):
        return run_thermal_plan(replace(load_thermal_study(str(tmp_path / "s.toml")), store=store), workers=1)

    (tmp_path / "tasks.csv").write_text("arrival_s,work_s,watts\n0,1,20\n0,1,2\n")
    (tmp_path / "s.toml").write_text(
        'schedulers = [{ name = "releta", gamma = [0.1, 0.9] }]\nseeds = [0]\n[[scenarios]]\n'
        'chip = "2x1"\ntasks = "tasks.csv"\ntraining_tasks = 4\nfrequency_control = false'
    )
    runs, before = run(tmp_path / "runs"), stored(tmp_path)
    assert [run["scheduler"] for run in runs] == ["linux", "releta:gamma=0.1", "releta:gamma=0.9"]
    assert runs == run(None) == run(tmp_path / "runs")
    assert stored(tmp_path) == before
    (tmp_path / "tasks.csv").write_text("arrival_s,work_s,watts\n0,1,25\n0,1,2\n")
    assert run(tmp_path / "runs")[0]["max_peak_c"] > runs[0]["max_peak_c"]
