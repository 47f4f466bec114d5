"""Keeps the cores' clocks together: in each round, every core runs up to the same cycle."""

from collections.abc import Sequence
from itertools import pairwise

from corewise.jit import component, interface
from corewise.machine.core.pipeline import Pipeline, Runnable
from corewise.machine.core.ticks import TICK_BITS
from corewise.machine.machine import Machine
from corewise.machine.tags import TimedTags

# Far less than the cycles that the shared ports and buses remember.
ROUND_CYCLES = 256
# A turn ends only at a multiple of this, so that where a batch ends cannot change the order of events.
STEP_INSTRUCTIONS = 32
NOBODY = -1


@interface
class Turns:
    def take(self, until_tick: int, from_core: int) -> int:
        """Returns the first core that cannot go on without Python. Asked again, it resumes there."""
        return NOBODY


@component
class NoMoreTurns(Turns):
    def __init__(self) -> None:
        pass


@component
class Turn(Turns):
    core: int
    pipeline: Pipeline
    runnable: Runnable
    last_level: TimedTags
    space: int
    following: Turns
    stop: int  # In instructions.
    is_waiting: bool

    def __init__(self, core: int, machine: Machine) -> None:
        last_level = list(machine.caches.values())[-1]
        self.core, self.last_level, self.space = core, last_level.tags, last_level.space
        self.pipeline = self.runnable = machine.pipeline
        self.following = NoMoreTurns()

    def take(self, until_tick: int, from_core: int) -> int:
        pipeline, self.last_level.space = self.pipeline, self.space
        while self.core >= from_core and not self.is_waiting:
            into_step = pipeline.instructions % STEP_INSTRUCTIONS
            if into_step == 0 and pipeline.dispatch_tick >= until_tick:
                break
            left = min(self.stop - pipeline.instructions, len(pipeline.entries) - pipeline.position)
            if left == 0 or pipeline.page_table.crowded:
                return self.core
            self.runnable.run(pipeline.position + min(left, STEP_INSTRUCTIONS - into_step))
        return self.following.take(until_tick, from_core)


@component
class Rounds:
    first: Turn
    cores: int
    leader: int  # Whoever books first is served first, so the lead goes round.
    until_tick: int

    def __init__(self, turns: Sequence[Turn]) -> None:
        self.first, self.cores = turns[0], len(turns)
        for turn, following in pairwise(turns):
            turn.following = following

    def run(self) -> int:
        """Until a core cannot go on, which it returns. They must not all be waiting."""
        while True:
            for from_core in (self.leader, 0):
                paused = self.first.take(self.until_tick, from_core)
                if paused != NOBODY:
                    return paused
            self.until_tick += ROUND_CYCLES << TICK_BITS
            self.leader = (self.leader + 1) % self.cores
