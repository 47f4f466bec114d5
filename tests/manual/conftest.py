"""Tiny stand-ins for all that the manual's examples name: traces, programs, the suite and Slurm."""

import os
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import dask
import pytest
from support import DATA

from corewise.authoring.starting import start_policy
from corewise.studies import study
from corewise.studies.scheduling.runner import run_thermal_plan
from corewise.traces import save_trace
from corewise.traces.synthetic import delta_cycle
from corewise.workloads import store

TRACE_NAME = r"[\w/*.-]+\.(?:cwt|xz)\b"
PROGRAMS = {
    **dict.fromkeys(["sqlite3", "encode"], "exit 0"),
    # One job gets to run, and the others stay in the queue as job 0. A submitted script is deleted.
    "sbatch": 'script=$(cat "$1")\n'
    'if mkdir running; then setsid bash -c "$script" </dev/null >job.log 2>&1 & echo $!; else echo 0; fi',
    "scancel": 'if [ "$1" != 0 ] && rmdir running; then kill -KILL "-$1"; fi',
}
LOOPBACK = {
    "jobqueue.slurm.scheduler-options": {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"},
    "jobqueue.slurm.worker-extra-args": ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"],
}


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    for ending in "cwt", "xz":
        save_trace(delta_cycle([1, 5], loads=1500), folder / f"trace.{ending}")
    return folder


@pytest.fixture
def small_world(traces, tmp_path, monkeypatch):
    def shortened(plan, *arguments):
        short = {"training_tasks": 20, "warmup_s": 0.2, "measured_s": 3}
        cases = [case.model_copy(update=short) for case in plan.cases]
        return run_thermal_plan(replace(plan, cases=cases, seeds=[0]), *arguments)

    monkeypatch.chdir(tmp_path)
    for name, text in PROGRAMS.items():
        Path(name).write_text(f"#!/bin/sh\n{text}\n")
        Path(name).chmod(0o755)
    Path("jobs.txt").write_text("sleep 0.1\n" * 2)
    Path("sweep.toml").write_text(f"traces = '{traces}/trace.cwt'\nprefetchers = ['none']")
    Path("champsim_config.json").write_text('{"L1D": {"prefetcher": "next_line"}}')
    for ending in "flp", "ptrace", "config":
        shutil.copy(DATA / "hotspot" / "mc4x2_l3_options" / f"chip.{ending}", ".")
    search = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
    monkeypatch.setenv("PATH", search)
    monkeypatch.setenv("COREWISE_STATE", "state")
    monkeypatch.setattr("corewise.api.demo_traces", lambda: [traces / "trace.cwt"])
    monkeypatch.setattr(study, "run_thermal_plan", shortened)
    # Other tests record workloads and draw figures, which takes seconds.
    monkeypatch.setattr(store, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(store, "check_installed", lambda workloads: None)
    monkeypatch.setattr(store, "record_workload", lambda _, path: shutil.copy(traces / "trace.cwt", path))
    monkeypatch.setattr("corewise.report.views.svgs", lambda drawings: {})
    monkeypatch.setattr("corewise.report.folder._save_figures", lambda *arguments: {})
    with dask.config.set(LOOPBACK):
        yield


@pytest.fixture
def stand_in(traces, small_world):
    """Gives an example on tiny files, which it makes."""

    def shrunk(example):
        example = re.sub(r"\bTRACE\b", "trace.cwt", example)
        shutil.rmtree("corewise-sweep", ignore_errors=True)  # Or a second cluster would have nothing to do.
        names = re.findall(TRACE_NAME, example)
        if example.startswith(("corewise convert", "corewise record")):
            Path(names.pop()).unlink(missing_ok=True)
        for name in names:
            (path := Path(name.replace("*", "any"))).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(traces / f"trace{path.suffix}", path)
        if "mine.py" in example and not Path("mine.py").exists():
            start_policy("prefetcher", "mine")
        return re.sub(r"\b(\d+M|[\d.]+e9)\b", "1k", re.sub(r"--grid \w+", "--grid 8x8", example))

    return shrunk
