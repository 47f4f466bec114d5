"""The jobs that a plan of prefetchers is made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from corewise.machine.loading import LoadedMachine
from corewise.machine.machine import Machine
from corewise.machine.measurement import Result, measure
from corewise.studies.policies.prefetchers import Choice, installing
from corewise.studies.policies.settings import as_json
from corewise.studies.prefetching.window import Window
from corewise.studies.running.job import versions
from corewise.studies.running.progress import Progress
from corewise.traces.footprint import first_touches
from corewise.traces.trace import Trace


@dataclass(frozen=True)
class Setup:
    """What a trace, or a mix of them, runs on."""

    machine: LoadedMachine
    prefetcher: str
    policies: Sequence[Choice]
    seed: int

    @property
    def title(self) -> str:
        return f"{self.prefetcher}, {self.machine.name}, seed {self.seed}"

    @property
    def facts(self) -> object:
        return self.machine.config.model_dump_json(), self.seed

    @property
    def settings(self) -> Result:
        return {
            "machine": {"name": self.machine.name, **self.machine.config.model_dump()},
            "prefetchers": [{"name": choice.name, **as_json(choice.settings)} for choice in self.policies],
        }

    def check(self, traces: Sequence[Trace]) -> None:
        """Find the mistakes that do not need a trace to be read, before any is."""
        if installed := [choice.install(self.seed) for choice in self.policies]:
            for each, trace in product(installed, traces):
                each.parts_from(trace)
            Machine(self.machine.config, traces[0], installed)


@dataclass(frozen=True)
class Simulation(Setup):
    window: Window

    @property
    def title(self) -> str:
        return f"{self.window.path}, {super().title}"

    @property
    def facts(self) -> object:
        return self.window.facts, super().facts

    @property
    def files(self) -> list[Path]:
        return [self.window.path]

    def run(self, progress: Progress) -> Result:
        trace = self.window.open()
        warmup = self.window.warmup_of(trace)
        with installing(self.policies, self.seed) as install:
            machine = Machine(self.machine.config, trace, install(), self.seed)
            result = measure(machine, progress.watched(trace), warmup)
        return {"warmup": warmup, **result, "versions": versions()}


@dataclass(frozen=True)
class _Reading:
    window: Window
    policies = ()

    @property
    def title(self) -> str:
        return f"reading {self.window.path}"

    @property
    def facts(self) -> object:
        return self.window.facts

    @property
    def files(self) -> list[Path]:
        return [self.window.path]


class Staging(_Reading):
    def run(self, progress: Progress) -> Result:
        self.window.stage(progress)
        return {}


class FirstTouches(_Reading):
    def run(self, progress: Progress) -> Result:
        trace = self.window.open()
        return {"first_touches": first_touches(progress.watched(trace), self.window.warmup_of(trace))}
