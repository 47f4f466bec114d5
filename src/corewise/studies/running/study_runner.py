"""A study's jobs: each runs in another process, once, and is stored as soon as it ends."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack
from functools import cache, cached_property, partial
from pathlib import Path
from queue import SimpleQueue

from corewise.studies.running.cluster import connected
from corewise.studies.running.code import Code, code_of
from corewise.studies.running.digests import content_digest
from corewise.studies.running.inputs import are_unchanged
from corewise.studies.running.job import Job, Result, versions
from corewise.studies.running.parcel import Finished, Outcome, cause_of, packed
from corewise.studies.running.processes import Processes
from corewise.studies.running.progress import Progress
from corewise.studies.running.store import Store, digest_of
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
        self._code, self._digest = cache(code_of), cache(content_digest)
        self._stored, self._is_file = cache(self._store.get), cache(os.path.isfile)
        # Keys then outlast a move of the whole project.
        self._relative = cache(partial(os.path.relpath, start=folder))

    def is_done(self, job: Job) -> bool:
        return self._reusable(self._key(job), job) is not None

    def run(
        self, stage: str, jobs: Sequence[Job], size: Callable[[], int | None], keep: bool = True
    ) -> list[Result | None]:
        # A job that can have no key goes by its number.
        keys = [self._key(job) or number for number, job in enumerate(jobs)]
        by_key = dict(zip(keys, jobs, strict=True))
        results = {key: self._reusable(key, job) if keep else None for key, job in by_key.items()}
        lacking = {key: job for key, job in by_key.items() if results[key] is None}
        finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
        running: dict[Future[Outcome], str | int] = {}

        def collect() -> None:
            future = finished.get()
            key = running.pop(future)
            if done := self._finished(lacking[key], future):
                results[key] = done.result
                if keep and isinstance(key, str):
                    self._store.put(key, done._asdict() | {"place": self._place(lacking[key])})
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
        kinds = _kinds(job)
        codes = [code for kind in kinds if (code := self._code(kind))]
        if len(codes) < len(kinds):
            return None
        classes = [[kind.__qualname__, code.digest] for kind, code in zip(kinds, codes, strict=True)]
        digests = self._digests(job)

        def setting(value: object) -> object:
            """One that names a file, such as a model's weights, stands for what the file holds."""
            path = self._file(value)
            return [self._relative(path), digests[path]] if path else value

        settings = [{name: setting(value) for name, value in each.settings.items()} for each in job.policies]
        files = [digests[path] for path in job.files]
        # Copies of one file may each read the data beside them.
        copies = [self._relative(path) for code in codes for _, path, _ in code.user_files]
        return digest_of([classes, copies, job.facts, files, settings, versions()])

    def _reusable(self, key: str | int | None, job: Job) -> Result | None:
        if not (stored := isinstance(key, str) and self._stored(key)):
            return None
        inputs = stored["inputs"]
        is_current = not inputs or (stored["place"] == self._place(job) and are_unchanged(inputs))
        return stored["result"] if is_current else None

    def _place(self, job: Job) -> str:
        """From anywhere else, the same code may read other files."""
        files = [path for code in self._codes(job).values() for _, path, _ in code.user_files]
        return digest_of([Path.cwd(), files])

    def _codes(self, job: Job) -> dict[str, Code]:
        return {code.module: code for kind in _kinds(job) if (code := self._code(kind))}

    def _digests(self, job: Job) -> dict[Path, str]:
        named = (self._file(value) for policy in job.policies for value in policy.settings.values())
        return {path: self._digest(path) for path in (*job.files, *named) if path}

    def _file(self, value: object) -> Path | None:
        return Path(value) if isinstance(value, str | Path) and self._is_file(value) else None

    def _submit(self, job: Job) -> Future[Outcome]:
        codes, digests = self._codes(job), self._digests(job)
        if self._cluster is not None:
            return self._submit_to_cluster(packed(job, codes, digests))
        return self._threads.submit(lambda: self._processes.run(packed(job, codes, digests)))

    def _submit_here(self, job: Job) -> Future[Outcome]:
        progress = Progress(cancelled=self._progress.cancelled)
        return self._threads.submit(lambda: Finished(job.run(progress), {}))

    @cached_property
    def _submit_to_cluster(self) -> Callable[[bytes], Future[Outcome]]:
        assert self._cluster is not None
        return self.enter_context(connected(self._cluster, self._progress.note))

    def _finished(self, job: Job, future: Future[Outcome]) -> Finished | None:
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


def _kinds(job: Job) -> list[type]:
    return [type(job), *(policy.kind for policy in job.policies)]
