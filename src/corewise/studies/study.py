"""A study of either kind, from its name to its runs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from corewise.errors import InputError
from corewise.files import make_folder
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
    if not is_thermal_study(name):
        plan = replace(load_study(name, traces, progress.note), store=folder / "runs", **window)
        make_folder(folder)
        return run_plan(plan, progress, workers, cluster)
    if traces or window:
        raise InputError(f"{name}: a study of schedulers takes no traces, --warmup or --instructions")
    thermal_plan = replace(load_thermal_study(name), store=folder / "runs")
    make_folder(folder)
    return run_thermal_plan(thermal_plan, progress, workers, cluster)
