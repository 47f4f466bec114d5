"""A study's jobs: each runs in another process, once, and is stored as soon as it ends."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack
from functools import cache, cached_property
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from corewise.studies.running.cluster import connected
from corewise.studies.running.code import Code, code_of
from corewise.studies.running.job import Job, Result, versions
from corewise.studies.running.parcel import Outcome, cause_of, packed
from corewise.studies.running.processes import Processes
from corewise.studies.running.progress import Progress
from corewise.studies.running.store import Store, content_digest, digest_of
from corewise.studies.running.threads import thread_pool

MOST_ANNOUNCED_FAILURES = 10


class StudyRunner(ExitStack):
    def __init__(self, folder: Path, progress: Progress, workers: int | None, cluster: str | None) -> None:
        super().__init__()
        self.failures: list[str] = []
        self._store, self._progress, self._cluster = Store(folder), progress, cluster
        self._threads, self._processes = self.enter_context(thread_pool(workers, progress)), Processes()
        self.callback(self._processes.close)
        # Code and files are read once, so that all of a study's keys speak of one moment.
        self._codes: dict[type, Code | None] = {}
        self._digests: dict[Path, str] = {}
        self._stored = cache(self._store.get)

    def is_done(self, job: Job) -> bool:
        key = self._key(job)
        return key is not None and self._stored(key) is not None

    def run(
        self, stage: str, jobs: Sequence[Job], size: Callable[[], int | None], keep: bool = True
    ) -> list[Result | None]:
        # A job that can have no key goes by its number.
        keys = [self._key(job) or number for number, job in enumerate(jobs)]
        results = {key: self._stored(key) if keep and isinstance(key, str) else None for key in keys}
        lacking = {key: job for key, job in zip(keys, jobs, strict=True) if results[key] is None}
        finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
        running: dict[Future[Outcome], str | int] = {}

        def collect() -> None:
            future = finished.get()
            key = running.pop(future)
            results[key] = result = self._result(lacking[key], future)
            if result is not None and keep and isinstance(key, str):
                self._store.put(key, result)
            self._progress.on_advance(1)

        self._progress.begin(stage, len(lacking))
        for key, job in lacking.items():
            future = self._submit(job) if isinstance(key, str) else self._submit_here(job)
            running[future] = key
            future.add_done_callback(finished.put)
            while not finished.empty():
                collect()
        while running:
            collect()
        return [results[key] for key in keys]

    def _key(self, job: Job) -> str | None:
        """None if one of its policies is in no file."""
        kinds = [type(job), *(policy.kind for policy in job.policies)]
        self._codes |= {kind: code_of(kind) for kind in kinds if kind not in self._codes}
        codes = [code.digest for kind in kinds if (code := self._codes[kind])]
        if len(codes) < len(kinds):
            return None
        settings = [
            {name: self._setting(value) for name, value in policy.settings.items()} for policy in job.policies
        ]
        return digest_of([codes, job.facts, list(map(self._digest, job.files)), settings, versions()])

    def _setting(self, value: Any) -> object:
        """One that names a file, such as a model's weights, stands for what the file holds."""
        is_file = isinstance(value, str | Path) and os.path.isfile(value)  # noqa: PTH113  (never raises)
        return [Path(value).name, self._digest(Path(value))] if is_file else value

    def _digest(self, path: Path) -> str:
        if path not in self._digests:
            self._digests[path] = content_digest(path)
        return self._digests[path]

    def _submit(self, job: Job) -> Future[Outcome]:
        if self._cluster is not None:
            return self._submit_to_cluster(packed(job, self._codes, self._digests))
        return self._threads.submit(lambda: self._processes.run(packed(job, self._codes, self._digests)))

    def _submit_here(self, job: Job) -> Future[Outcome]:
        return self._threads.submit(job.run, Progress(cancelled=self._progress.cancelled))

    @cached_property
    def _submit_to_cluster(self) -> Callable[[bytes], Future[Outcome]]:
        assert self._cluster is not None
        return self.enter_context(connected(self._cluster, self._progress.note))

    def _result(self, job: Job, future: Future[Outcome]) -> Result | None:
        try:
            outcome = future.result()
        except CancelledError:  # The cluster has gone, which is no failure of this run.
            raise
        except Exception as error:
            outcome = cause_of(error)
        if not isinstance(outcome, str):
            return outcome
        self.failures.append(f"{job.title}: {outcome}")
        if len(self.failures) <= MOST_ANNOUNCED_FAILURES:
            self._progress.note(f"Failed: {self.failures[-1]}")
        return None
