"""Where a plan's jobs run. Without a store or a cluster that is on threads, and the first error is raised."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from corewise.errors import InputError
from corewise.jit.declarations import is_component
from corewise.studies.running.job import Job, Result
from corewise.studies.running.progress import Progress
from corewise.studies.running.threads import parallel
lazy from corewise.studies.running.study_runner import StudyRunner


class FailedRunsError(InputError):
    """Raised once all the other runs of a study have finished, and are stored."""

    def __init__(self, runs: list[Result], failures: list[str]) -> None:
        super().__init__(f"{len(failures):,} failed; the first was {failures[0]}")
        self.runs, self.failures = runs, failures


class Runner(Protocol):
    failures: list[str]

    def is_done(self, job: Job) -> bool: ...

    def run(
        self, stage: str, jobs: Sequence[Job], size: Callable[[], int | None], keep: bool = True
    ) -> list[Result | None]:
        """None stands for a failure. `size` gives the sum of what the jobs report as they advance."""


class _OnThreads:
    def __init__(self, each: Callable[..., list[Any]], progress: Progress) -> None:
        self._each, self._progress = each, progress
        self.failures: list[str] = []

    def is_done(self, job: Job) -> bool:
        return False

    def run(
        self, stage: str, jobs: Sequence[Job], size: Callable[[], int | None], keep: bool = True
    ) -> list[Result | None]:
        self._progress.begin(stage, size())
        # Plain Python policies would fight for the GIL, and share `random` and PyTorch's generator.
        if not all(is_component(policy.kind) for job in jobs for policy in job.policies):
            return [job.run(self._progress) for job in jobs]
        return self._each(lambda job: job.run(self._progress), jobs)


@contextmanager
def runner_for(
    store: Path | None, progress: Progress, workers: int | None, cluster: str | None
) -> Iterator[Runner]:
    if store is None and cluster is None:
        with parallel(workers, progress) as each:
            yield _OnThreads(each, progress)
    elif store is None:
        raise InputError("a cluster needs a folder in which to keep the results")
    else:
        with StudyRunner(store, progress, workers, cluster) as runner:
            yield runner
