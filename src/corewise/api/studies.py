"""`study`."""

from collections.abc import Iterable

from corewise.api.arguments import Count, File, count_of, path_of, paths_of
from corewise.api.results import Results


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
    from corewise.report.folder import run_study

    name = path_of(file)
    runs = run_study(
        str(name),
        path_of(f"corewise-{name.stem}" if folder is None else folder),
        () if traces is None else paths_of(traces),
        count_of(warmup, "warmup"),
        count_of(instructions, "instructions"),
        workers=workers,
        cluster=cluster,
    )
    return Results(runs)
