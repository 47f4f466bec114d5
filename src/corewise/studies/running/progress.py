"""How far a piece of work has come, and a way to stop it."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from corewise.traces.trace import Batch, Trace


@dataclass
class Progress:
    """`begin` gets a stage's description and its instructions, if known; `on_advance` those just done."""

    begin: Callable[[str, int | None], None] = lambda description, total: None
    on_advance: Callable[[int], None] = lambda instructions: None
    note: Callable[[str], None] = lambda text: None
    cancelled: threading.Event = field(default_factory=threading.Event)

    def resuming(self, runs: int, lacking: int) -> None:
        if lacking < runs:
            self.note(f"{runs - lacking:,} of {runs:,} runs are stored already")

    def watched(self, trace: Trace) -> Trace:
        """The same trace, which reports each batch as it is taken, and stops if the work is cancelled."""

        def batches() -> Iterator[Batch]:
            for batch in trace.batches():
                if self.cancelled.is_set():
                    raise KeyboardInterrupt
                self.on_advance(len(batch))
                yield batch

        return replace(trace, batches=batches)

    def following(self, description: str, trace: Trace) -> Trace:
        self.begin(description, trace.instructions)
        return self.watched(trace)
