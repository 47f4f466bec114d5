"""A scenario with the source of its tasks, made ready to simulate. Here the two halves of corewise meet."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from pydantic import model_validator

from corewise.errors import InputError
from corewise.machine.loading import load_machine
from corewise.studies.policies.prefetchers import NO_PREFETCHER, parse_choices
from corewise.studies.prefetching.energy import phase_watts
from corewise.studies.prefetching.runner import Plan, run_plan
from corewise.studies.running.progress import Progress
from corewise.studies.running.runner import FailedRunsError
from corewise.thermal.simulator.chip import Chip, is_mesh
from corewise.thermal.simulator.measurement import Experiment
from corewise.thermal.simulator.scenario import MOST_STEPS, Scenario
from corewise.thermal.simulator.task_file import read_tasks
from corewise.thermal.simulator.tasks import Program, Stream

_POWER_KEYS = {"hot_share", "hot_watts", "cool_watts"}
_STREAM_KEYS = {"arrivals", "load", "work_s", "warmup_s", "measured_s", "traces", *_POWER_KEYS}


class Case(Scenario):
    """Cases with the same name are pooled in one table."""

    name: str = ""
    tasks: str | None = None
    traces: list[str] = []  # noqa: RUF012  (pydantic copies it)
    prefetcher: str = NO_PREFETCHER

    @model_validator(mode="after")
    def _has_no_idle_settings(self) -> Self:
        if given := self.model_fields_set & self.idle.keys():
            raise ValueError(f"{min(given)} has no effect {self.idle[min(given)]}")
        return self

    @property
    def idle(self) -> dict[str, str]:
        """The settings that have no effect, and when."""
        rules = [
            (self.arrivals == "serial", {"load"}, "when tasks come one at a time"),
            (not self.traces, {"prefetcher"}, "without traces"),
            (bool(self.traces), _POWER_KEYS, "when power comes from traces"),
            (self.tasks is not None, _STREAM_KEYS, "when tasks come from a file"),
        ]
        return {key: reason for applies, keys, reason in rules if applies for key in keys}

    @property
    def title(self) -> str:
        """Its name, or else all that sets it apart from the default."""
        tasks = "one task at a time" if self.arrivals == "serial" else f"load {self.load:g}"
        rest = self.model_dump(exclude_defaults=True, exclude={"chip", "tasks", "arrivals", "load"})
        if self.traces:
            rest["traces"] = "+".join(self.traces)
        changes = [f"{key}={value}" for key, value in rest.items()]
        return self.name or ", ".join([self.chip, self.tasks or tasks, *changes])

    def experiment(
        self,
        folder: Path,
        progress: Progress,
        workers: int | None,
        store: Path | None = None,
        read: Callable[[Path], Stream] = read_tasks,
    ) -> Experiment:
        """Files are found from `folder`. Cases that share a `read` with a cache share their tasks."""
        located = self if is_mesh(self.chip) else self.model_copy(update={"chip": str(folder / self.chip)})
        chip = Chip(located)
        listed = None if self.tasks is None else read(folder / self.tasks)
        scenario = self.stepped_for(float(listed.work_s.mean()) if listed else self.work_s)
        seconds = listed.span_s(chip.cores) if listed else self.warmup_s + self.measured_s
        if seconds / scenario.step_s > MOST_STEPS:
            raise InputError(
                f"{self.title}: {seconds:,.0f} s at a step_s of {scenario.step_s:g}"
                f" is past the limit of {MOST_STEPS:,} steps; shorten it, or set a longer step_s"
            )
        traces = [folder / trace for trace in self.traces]
        programs = _programs(traces, self.prefetcher, folder, progress, workers, store)
        return Experiment(scenario, chip, listed, programs)


def _programs(
    traces: Sequence[Path],
    prefetcher: str,
    folder: Path,
    progress: Progress,
    workers: int | None,
    store: Path | None,
) -> list[Program]:
    """A prefetcher changes both a program's power and how long it runs."""
    if not traces:
        return []
    choices = parse_choices(prefetcher, folder=folder)
    plan = Plan(traces, {prefetcher: choices}, load_machine(), store=store).with_baseline()
    try:
        runs = run_plan(plan, progress, workers)
    except FailedRunsError as error:
        raise InputError(error.failures[0]) from None
    chosen = prefetcher if choices else NO_PREFETCHER
    return [Program(phase_watts(run), 1 / run["speedup"]) for run in runs if run["prefetcher"] == chosen]
