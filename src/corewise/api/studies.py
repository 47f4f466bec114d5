"""`study`."""

from collections.abc import Iterable
from functools import partial

from corewise.api.arguments import Count, File, count_of, path_of, paths_of, workers_of
from corewise.api.results import Results
from corewise.studies.policies.user_files import running_files_afresh
from corewise.studies.running.progress import Progress
lazy from corewise.report.folder import saved
lazy from corewise.studies.study import default_folder, run_study


@running_files_afresh()
def study(
    file: File,
    folder: File | None = None,
    *,
    traces: File | Iterable[File] | None = None,
    warmup: Count = None,
    instructions: Count = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> Results:
    """Run what `folder` lacks of a study, write its outputs there, and give all its runs."""
    name, progress = str(path_of(file)), Progress()
    output = default_folder(name) if folder is None else path_of(folder)
    others = () if traces is None else paths_of(traces)
    window = count_of(warmup, "warmup"), count_of(instructions, "instructions")
    run = partial(run_study, name, output, others, *window, progress, workers_of(workers), cluster)
    return Results(saved(run, output, progress))
