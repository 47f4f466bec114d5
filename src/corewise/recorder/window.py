"""The stretch of the program that is recorded, and what becomes of the log before it and inside it."""

from dataclasses import dataclass

from corewise.jit import Int64s, compiled
from corewise.recorder.log import FS, GS, MOST_BLOCK_INSTRUCTIONS, Row
from corewise.recorder.names import Names
from corewise.recorder.process.mappings import AddressSpace, Mapping
from corewise.recorder.process.syscalls import Change, Effect
from corewise.recorder.process.tracee import Tracee
from corewise.recorder.replay.draft import Draft
from corewise.recorder.replay.expander import Expander
from corewise.recorder.replay.image import Image
from corewise.recorder.replay.sites import Sites
from corewise.recorder.translation import arena
from corewise.traces.cwt_writer import Writer
from corewise.traces.trace import WORD_BYTES

ENDLESS = 1 << 62
# Instructions between two visits. The log has room for the most that either number can write.
_SKIPPING_BUDGET, _RECORDING_BUDGET = 1 << 21, 1 << 16


@dataclass(frozen=True)
class Bounds:
    """`skip` counts from the first call of `start_at`, if that is given."""

    skip: int = 0
    count: int | None = None
    start_at: str | None = None


class Window:
    def __init__(
        self, bounds: Bounds, shared: arena.Arena, tracee: Tracee, space: AddressSpace, writer: Writer
    ) -> None:
        self.bounds, self._arena, self._tracee = bounds, shared, tracee
        self.is_open, self.skipped, self._granted = False, 0, 0
        self.opens_at = ENDLESS if bounds.start_at else bounds.skip
        self.draft, self._sites = Draft(writer, bounds.count or ENDLESS), Sites()
        self._image = Image(tracee, space, writer, self.draft)
        self.expander = Expander(self.draft, self._image.shadow, self._sites)
        self.names = Names()

    @property
    def recorded(self) -> int:
        return (self.bounds.count or ENDLESS) - self.draft.wanted

    @property
    def is_full(self) -> bool:
        return self.draft.wanted == 0

    def open(self) -> None:
        self.is_open = True
        self._image.take_snapshot()
        self.expander.environment_start, self.expander.environment_end = self._image.environment

    def restart(self) -> None:
        """The process has become another program."""
        self._sites = self.expander.sites = Sites()
        if self.is_open:
            self.open()

    def add_rows(self, mapping: Mapping, rows: list[Row]) -> None:
        """Of a block that is about to run inside the window."""
        self.draft.add_rows(rows)
        self.names.note(mapping, (row.ip for row in rows))

    def collect(self, next_ip: int) -> None:
        """Empty the log and renew the budget, with the program at `next_ip` and its registers its own."""
        shared = self._arena
        log = Int64s.over(shared.log[: (shared[arena.LOG_END] - arena.LOG) // WORD_BYTES])
        if self.is_open:
            bases = self.expander.segment_bases
            bases[FS], bases[GS] = self._tracee.registers.fs_base, self._tracee.registers.gs_base
            compiled(self.expander.expand)(log, next_ip)
            self._granted = min(_RECORDING_BUDGET, self.draft.wanted + MOST_BLOCK_INSTRUCTIONS)
        else:
            if len(log):
                compiled(self._sites.follow_all)(log)
            self.skipped += self._granted - shared[arena.BUDGET]
            self._granted = min(_SKIPPING_BUDGET, self.opens_at - self.skipped)
        shared[arena.LOG_END], shared[arena.BUDGET] = arena.LOG, self._granted

    def catch_up(self, patrol: bool = False) -> None:
        """With what others than the recorded instructions have written."""
        if self.is_open:
            if patrol:
                self._image.patrol()
            self._image.resolve_doubts()

    def apply(self, effect: Effect) -> None:
        change, start, end = effect
        if change in (Change.REPLACED, Change.MOVED_IN):
            compiled(self._sites.callers.assign)(start, end, 0)
        if self.is_open and change == Change.WRITTEN:
            self._image.doubt(start, end)
        elif self.is_open and change != Change.PROTECTED:
            self._image.forget(start, end)
            if change == Change.MOVED_IN:
                self._image.add_resident(start, end)
