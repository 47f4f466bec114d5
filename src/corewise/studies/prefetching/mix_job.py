"""The job that runs one mix, and its traces alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from corewise.machine.measurement import Result
from corewise.machine.multicore.mix import Mix, check_cores, measure_mix
from corewise.studies.policies.prefetchers import installing
from corewise.studies.prefetching.jobs import Setup
from corewise.studies.prefetching.window import Window
from corewise.studies.running.job import versions
from corewise.studies.running.progress import Progress
from corewise.traces import open_trace
from corewise.traces.trace import Trace


@dataclass(frozen=True)
class MixSimulation(Setup):
    """A window for each core, alike but for their paths. They need no staging."""

    windows: Sequence[Window]

    @property
    def title(self) -> str:
        return f"{' + '.join(map(str, self.files))}, {super().title}"

    @property
    def facts(self) -> object:
        return self.windows[0].facts, super().facts

    @property
    def files(self) -> list[Path]:
        return [window.path for window in self.windows]

    def check(self, traces: Sequence[Trace]) -> None:
        check_cores(len(self.windows))
        super().check(traces)

    def run(self, progress: Progress) -> Result:
        """Traces are not cut to their windows, since a core runs on after its own."""
        traces = [progress.watched(open_trace(path)) for path in self.files]
        warmup = min(_warmup_of(window) for window in dict.fromkeys(self.windows))
        with installing(self.policies, self.seed) as install:
            mix = Mix(self.machine.config, traces, install, self.seed)
            result = measure_mix(mix, warmup, self.windows[0].instructions)
        return {"warmup": warmup, **result, "versions": versions()}


def _warmup_of(window: Window) -> int:
    trace = window.open()
    return window.warmup_of(replace(trace, instructions=trace.instructions or sum(map(len, trace.batches()))))
