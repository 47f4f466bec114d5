"""The part of a trace file that a plan simulates."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

from corewise.errors import InputError
from corewise.files import written_whole
from corewise.studies.running.progress import Progress
from corewise.traces import cwt, cwt_writer, open_trace
from corewise.traces.trace import Trace

WARM_UP_SHARE = Fraction(1, 5)


@dataclass(frozen=True)
class Window:
    """`warmup` overrides `warmup_share`. A `staged` copy is read in place of the file."""

    path: Path
    warmup: int | None = None
    instructions: int | None = None
    warmup_share: Fraction = WARM_UP_SHARE
    staged: Path | None = None

    @property
    def length(self) -> int | None:
        """With the warm-up. None is the whole trace."""
        if self.instructions is None:
            return None
        if self.instructions == 0:
            raise InputError("there is nothing to measure in 0 instructions")
        share = self.warmup_share
        warmup = int(self.instructions * share / (1 - share)) if self.warmup is None else self.warmup
        return warmup + self.instructions

    @property
    def facts(self) -> object:
        return self.length, self.instructions or (
            str(self.warmup_share) if self.warmup is None else self.warmup
        )

    def open(self) -> Trace:
        length = self.length
        trace = replace(cwt.read(self.staged), name=str(self.path)) if self.staged else open_trace(self.path)
        return trace if length is None else trace.head(length)

    def warmup_of(self, trace: Trace) -> int:
        """`trace` is what `open` gave, and its length is known."""
        assert trace.instructions
        if self.instructions is not None:
            return trace.instructions - self.instructions
        if self.warmup is not None and self.warmup >= trace.instructions:
            raise InputError(
                f"{trace.name}: has {trace.instructions:,} instructions, "
                f"so a warm-up of {self.warmup:,} leaves none to measure"
            )
        return int(trace.instructions * self.warmup_share) if self.warmup is None else self.warmup

    def stage(self, progress: Progress) -> None:
        """ChampSim's files are slow to read and do not state their length, so each is copied to `.cwt`."""
        assert self.staged
        with written_whole(self.staged) as file:
            cwt_writer.write(progress.watched(replace(self, staged=None).open()), file, level=1)

    @contextmanager
    def opened(self, progress: Progress) -> Iterator[tuple[Trace, int]]:
        """For use outside a plan: the trace, whose length is known, and its warm-up."""
        with TemporaryDirectory(prefix="corewise-") as folder:
            trace = self.open()
            if needs_staging(trace):
                window = replace(self, staged=Path(folder, "staged.cwt"))
                progress.begin("Reading", None)
                window.stage(progress)
                trace = window.open()
            yield trace, self.warmup_of(trace)


def needs_staging(trace: Trace) -> bool:
    return not trace.format.startswith("cwt")


def short_name(path: Path) -> str:
    return re.sub(r"(?<=.)(\.(champsimtrace|champsim|trace|cwt|xz|gz|bz2|zst))+$", "", path.name)
