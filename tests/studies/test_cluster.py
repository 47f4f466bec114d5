"""A real Dask scheduler and two workers, which listen on loopback alone."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest
from study_support import eventually, plan_of, started, study, write_study

from corewise.errors import InputError
from corewise.studies.prefetching.runner import run_plan
from corewise.studies.running.progress import Progress

LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@pytest.fixture
def cluster(tmp_path_factory):
    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK, "--scheduler-file", file]
        process = stack.enter_context(subprocess.Popen(command, cwd=folder, env=environment))
        stack.callback(process.kill)
        return process

    folder = tmp_path_factory.mktemp("cluster")
    file, environment = folder / "scheduler.json", os.environ | {"DASK_TEMPORARY_DIRECTORY": str(folder)}
    with ExitStack() as stack:
        scheduler = start("scheduler", "--port", "0")
        eventually(lambda: file.exists() and file.read_text().rstrip().endswith("}"))
        workers = [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        yield json.loads(file.read_text())["address"], scheduler, {each.pid: each for each in workers}


def test_a_cluster_that_loses_a_worker_gives_the_local_results(cluster, tmp_path):
    address, scheduler, workers = cluster
    sweep = '{ name = "ahead.py:Ahead", fault = "wait", degree = [1, 2] }'
    helper = write_study(
        tmp_path, f'traces = ["a.cwt"]\nprefetchers = ["next-line", {sweep}]\nseeds = [0, 1]'
    )
    plan, sources = plan_of(tmp_path), {path: path.read_text() for path in (helper, tmp_path / "ahead.py")}

    def hide_sources(description, total):
        """Once the keys are made. The workers then have only what is sent to them."""
        for path in sources:
            path.unlink(missing_ok=True)

    with ThreadPoolExecutor() as thread:
        running = thread.submit(run_plan, plan, Progress(begin=hide_sources), cluster=address)
        try:
            waiting = eventually(
                lambda: [each for each in started(tmp_path) if each[1] == 1] or running.done()
            )
            listening = {
                connection.laddr.ip
                for pid in (scheduler.pid, *workers)
                for connection in psutil.Process(pid).net_connections()
                if connection.status == psutil.CONN_LISTEN
            }
            workers[waiting[0][3]].kill()
        finally:
            (tmp_path / "log.go").touch()
        runs = running.result(timeout=120)
    assert listening == {"127.0.0.1"}
    assert [each[:2] for each in started(tmp_path)].count(waiting[0][:2]) == 2
    for path, text in sources.items():
        path.write_text(text)
    assert runs == study(tmp_path, store=None)


def test_an_empty_address_is_refused(tmp_path):
    write_study(tmp_path, 'traces = ["a.cwt"]\nprefetchers = ["none"]')
    with pytest.raises(InputError, match="address is empty"):
        study(tmp_path, cluster="")
