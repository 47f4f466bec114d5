import csv
import platform
import re
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from support import DEMO_TRACES, SQLITE, cli, refusal

from corewise.errors import InputError
from corewise.report.prefetching.summary import Summary
from corewise.report.views import report_of
from corewise.studies.prefetching.runner import run_plan
from corewise.studies.prefetching.study_file import load_study
from corewise.traces import open_trace
from corewise.workloads import store
from corewise.workloads.suite import GROUPS, HELD_OUT, KERNELS, PROGRAMS, WORKLOADS

can_record = pytest.mark.skipif(
    (platform.system(), platform.machine()) != ("Linux", "x86_64") or not shutil.which("cc"),
    reason="needs Linux on x86-64, and a C compiler",
)


def test_every_third_in_alphabetical_order_is_held_out():
    assert {name for group in ("programs", "kernels") for name in sorted(GROUPS[group])[2::3]} == HELD_OUT


def test_the_extra_installs_what_the_programs_need():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    declared = project["dependencies"] + project["optional-dependencies"]["workloads"]
    assert {name for each in PROGRAMS for name in each.pypi} <= {
        re.match(r"[\w-]+", each)[0] for each in declared
    }


def test_what_is_missing_is_named():
    wanting = replace(
        PROGRAMS[0], pypi=("numpy", "no-such-wheel"), debian={"bash": "bash", "rare": "/no/file"}
    )
    with pytest.raises(InputError, match=r"run `pip install no-such-wheel` and `apt install rare`$"):
        store.check_installed([wanting])


def test_an_unknown_name_gets_a_suggestion():
    assert "list-linked" in refusal("suite", "list-linkde")


@can_record
@pytest.mark.parametrize(
    "workload", [*KERNELS[::3], WORKLOADS["cpython-objects"]], ids=lambda each: each.name
)
def test_a_workload_records(tmp_path, workload):
    store.record_workload(replace(workload, skip=1000), tmp_path / "trace.cwt", 50_000)
    (batch,) = open_trace(tmp_path / "trace.cwt").batches()
    assert len(batch) == 50_000
    assert len(set(batch.columns["address"] // 4096)) > 50


@can_record
def test_a_program_that_fails_is_quoted(tmp_path):
    with pytest.raises(
        InputError,
        match=r"cpython-objects: .* without calling getpgrp; this is the shell, .* exec it: broken",
    ):
        store.record_workload(replace(PROGRAMS[0], command="sh -c 'echo broken >&2'"), tmp_path / "trace.cwt")


def test_a_study_records_only_what_it_lacks(tmp_path, monkeypatch):
    def pretend(workload, path):
        recorded.append(workload.name)
        path.touch()

    recorded = []
    monkeypatch.setattr(store, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(store, "record_workload", pretend)
    for name in "check_platform", "check_installed":
        monkeypatch.setattr(store, name, lambda *_: None)
    load_study("liang2019-ablations", announce=len)
    assert recorded == GROUPS["programs"]
    plan = load_study("liang2019", announce=len)
    assert recorded == list(WORKLOADS)
    assert plan.groups[store.path_of(WORKLOADS["list-linked"])] == ["kernels", "held-out kernels"]


def test_programs_and_kernels_are_reported_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("COREWISE_CACHE", str(tmp_path))
    store.path_of(PROGRAMS[0]).parent.mkdir()
    for name, trace in zip(["xz-compress", "list-linked"], DEMO_TRACES, strict=False):
        shutil.copy(trace, store.path_of(WORKLOADS[name]))
    (tmp_path / "mine.toml").write_text('suite = ["xz-compress", "list-linked"]\nprefetchers = ["next-line"]')
    plan = load_study(str(tmp_path / "mine.toml"))
    monkeypatch.undo()
    summary = Summary(run_plan(replace(plan, instructions=100_000)))
    speedups = [f"{run['speedup']:.3f}" for run in summary.runs if run["prefetchers"]]
    assert [row[:2] for row in summary.overall()[1:]] == [
        *[("programs (1)", ""), ("  next-line", speedups[0])],
        *[("kernels (1)", ""), ("  next-line", speedups[1])],
        *[("held-out kernels (1)", ""), ("  next-line", speedups[1])],
    ]
    assert "mean of held-out kernels" in report_of(summary.runs)


def test_the_papers_study_takes_other_traces_and_resumes(tmp_path):
    def study():
        done = cli("study", "liang2019", SQLITE, DEMO_TRACES[0], "--instructions", "50k", "-o", tmp_path)
        assert done.returncode == 0, done.stderr
        with (tmp_path / "results.csv").open() as file:
            return list(csv.DictReader(file))

    rows = study()
    assert (len(rows), {row["warmup"] for row in rows}) == (2 * 6 * 3, {"50000"})
    *sizes, ours = (int(row["storage_bytes"]) / 1024 for row in rows[1:6])
    assert sizes == pytest.approx([80, ours, 80, ours], rel=0.015)
    lost, damaged, *kept = (tmp_path / "runs").glob("[0-9a-f]*.jsonl")
    times = [each.stat().st_mtime_ns for each in kept]
    lost.unlink()
    damaged.write_text("{")
    assert study() == rows
    assert [each.stat().st_mtime_ns for each in kept] == times
