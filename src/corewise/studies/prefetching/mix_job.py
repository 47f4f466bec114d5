"""The job that runs one mix, and its traces alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from corewise.machine.loading import LoadedMachine
from corewise.machine.measurement import Result
from corewise.machine.multicore.mix import Mix, check_cores, measure_mix
from corewise.studies.policies.prefetchers import Choice, verify_all
from corewise.studies.policies.user_files import blamed_on
from corewise.studies.prefetching.jobs import Simulation
from corewise.studies.prefetching.window import Window
from corewise.studies.running.job import versions
from corewise.studies.running.progress import Progress
from corewise.traces import open_trace
from corewise.traces.trace import Trace


@dataclass(frozen=True)
class MixSimulation:
    """A window for each core, alike but for their paths. They need no staging."""

    windows: Sequence[Window]
    machine: LoadedMachine
    prefetcher: str
    policies: Sequence[Choice]
    seed: int

    @property
    def title(self) -> str:
        return f"{' + '.join(map(str, self.files))}, {self.prefetcher}, {self.machine.name}, seed {self.seed}"

    @property
    def facts(self) -> object:
        return self._first_core.facts

    @property
    def files(self) -> list[Path]:
        return [window.path for window in self.windows]

    @property
    def settings(self) -> Result:
        return self._first_core.settings

    def check(self, traces: Sequence[Trace]) -> None:
        check_cores(len(self.windows))
        self._first_core.check(traces)

    def run(self, progress: Progress) -> Result:
        """Traces are not cut to their windows, since a core runs on after its own."""
        traces = [progress.watched(open_trace(path)) for path in self.files]
        with blamed_on(*(choice.name for choice in self.policies)):
            mix = Mix(
                self.machine.config,
                traces,
                lambda: [each.install(self.seed) for each in self.policies],
                self.seed,
            )
            warmup = min(_warmup_of(window) for window in dict.fromkeys(self.windows))
            result = measure_mix(mix, warmup, self.windows[0].instructions)
        for core in mix.cores:
            verify_all(self.policies, core.installed)
        return {"warmup": warmup, **result, "versions": versions()}

    @property
    def _first_core(self) -> Simulation:
        return Simulation(self.windows[0], self.machine, self.prefetcher, self.policies, self.seed)


def _warmup_of(window: Window) -> int:
    trace = window.open()
    return window.warmup_of(replace(trace, instructions=trace.instructions or sum(map(len, trace.batches()))))
