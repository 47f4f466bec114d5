"""A study of either kind, from its name to its runs."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, chdir
from dataclasses import replace
from pathlib import Path
from typing import Any

from corewise.errors import InputError
from corewise.files import make_folder
from corewise.studies.files import NAMED
from corewise.studies.prefetching.runner import run_plan
from corewise.studies.prefetching.study_file import load_study
from corewise.studies.running.job import Result
from corewise.studies.running.progress import Progress
from corewise.studies.scheduling.runner import run_thermal_plan
from corewise.studies.scheduling.study_file import is_thermal_study, load_thermal_study


def default_folder(name: str) -> Path:
    return Path(f"corewise-{Path(name).stem}")


def run_study(
    name: str,
    folder: Path,
    traces: Sequence[Path],
    warmup: int | None,
    instructions: int | None,
    progress: Progress,
    workers: int | None,
    cluster: str | None,
) -> list[Result]:
    """Runs what `folder` lacks. `traces`, `warmup` and `instructions` replace the study's own."""
    if workers and cluster:
        raise InputError("-j has no effect on a cluster, where each thread of a worker takes a run")
    given: dict[str, Any] = {"warmup": warmup, "instructions": instructions}
    window = {key: count for key, count in given.items() if count is not None}
    # Policies open files by themselves, so only working beside the study makes all its paths start there.
    home = Path(name).parent if name not in NAMED and Path(name).is_file() else Path()
    if home != Path():
        name, folder, traces = Path(name).name, folder.absolute(), [path.absolute() for path in traces]
    with _working_in(home):
        if not is_thermal_study(name):
            plan = replace(load_study(name, traces, progress.note), store=folder / "runs", **window)
            make_folder(folder)
            return run_plan(plan, progress, workers, cluster)
        if traces or window:
            raise InputError(f"{name}: a study of schedulers takes no traces, --warmup or --instructions")
        thermal_plan = replace(load_thermal_study(name), store=folder / "runs")
        make_folder(folder)
        return run_thermal_plan(thermal_plan, progress, workers, cluster)


def _working_in(folder: Path) -> AbstractContextManager[None]:
    """The variables that name folders must go on naming the same ones, here and in the workers."""
    for name in filter(os.environ.get, ("COREWISE_CACHE", "PYTHONPATH")):
        os.environ[name] = os.pathsep.join(map(os.path.abspath, os.environ[name].split(os.pathsep)))
    return chdir(folder)
