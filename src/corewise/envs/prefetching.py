"""The agent is a prefetcher, and a step is one look-up in its cache."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from corewise.envs.turns import Info, SimulatedEnv, Turn
from corewise.errors import InputError
from corewise.jit import Int64s, Ints, component
from corewise.learning.hashing import hash_into
from corewise.machine.config import LevelName
from corewise.machine.loading import load_machine
from corewise.machine.machine import Installed, Machine
from corewise.machine.measurement import measure
from corewise.machine.prefetcher import Access, Eviction, Placement, Prefetcher
from corewise.machine.prefetching.requests import LINE_MASK, MOST_REQUESTS
from corewise.prefetchers.parts.pages import PAGE_LINES, offset_of
from corewise.prefetchers.parts.table import LINE_ADDRESS_BITS
from corewise.settings import Settings
from corewise.studies.files import Count
from corewise.studies.prefetching.window import Window
from corewise.traces.summary import summarise
from corewise.traces.trace import Trace

DELTAS, BRANCHES, IP_ENTRIES = 3, 4, 1024
OWN_DELTAS, GLOBAL_DELTAS, OUTCOMES = 0, DELTAS, 2 * DELTAS
PAGE_OFFSET, HIT, FIRST_USE, LATE, MSHRS, DRAM, SIZE = range(OUTCOMES + BRANCHES, OUTCOMES + BRANCHES + 7)
DELTA_BITS = 8
TIMELY_REWARD, LATE_REWARD, UNUSED_REWARD, CYCLES_PER_REWARD = 1.0, 0.5, -0.5, 100.0


class PrefetchSettings(Settings):
    machine: str = "champsim"
    level: LevelName = "l1d"
    addresses: Literal["virtual", "physical"] = "virtual"
    trigger: Literal["all", "misses"] = "misses"
    stores: bool = False
    offsets: tuple[Annotated[int, Field(ge=-LINE_MASK, le=LINE_MASK)], ...] = Field(
        (0, 1, 2, 3, 4, 6, 8, 12, 16, 32, -1, -2, -3, -4, -8, -16), min_length=1
    )
    degree: int = Field(1, ge=1, le=MOST_REQUESTS)
    reward: Literal["use", "cycles"] = "use"
    warmup: Count = None
    instructions: Count = None


@component
class Relay(Prefetcher):
    """It is rewarded only for what the hooks show, so an agent sees no more of the future than any other."""

    turn: Turn
    offsets: Int64s
    degree: int
    rewards_cycles: bool
    ip: int
    line: int
    cycle: int
    last_lines: Ints
    deltas: Ints  # Those of each instruction, and then those of all.

    def __init__(self, turn: Turn, settings: PrefetchSettings) -> None:
        self.turn, self.offsets = turn, Int64s.over(np.array(settings.offsets, np.int64))
        self.degree, self.rewards_cycles = settings.degree, settings.reward == "cycles"
        self.last_lines = Ints(IP_ENTRIES + 1, LINE_ADDRESS_BITS)
        self.deltas = Ints((IP_ENTRIES + 1) * DELTAS, DELTA_BITS)

    def on_access(self, access: Access) -> None:
        if self.rewards_cycles:
            self.turn.reward = (self.cycle - access.cycle) / CYCLES_PER_REWARD
        elif access.first_use:
            self.turn.reward += LATE_REWARD if access.late else TIMELY_REWARD
        self.ip, self.line, self.cycle = access.ip, access.line, access.cycle
        self._observe(access)
        offset = self.offsets[self.turn.ask()]
        for ahead in range(1, self.degree + 1 if offset else 1):
            access.prefetch(access.line + ahead * offset)

    def on_evict(self, eviction: Eviction) -> None:
        if eviction.unused_prefetch and not self.rewards_cycles:
            self.turn.reward += UNUSED_REWARD

    def _observe(self, access: Access) -> None:
        seen = self.turn.observation
        self._observe_deltas(hash_into(access.ip, IP_ENTRIES), OWN_DELTAS)
        self._observe_deltas(IP_ENTRIES, GLOBAL_DELTAS)
        for branch in range(BRANCHES):
            seen[OUTCOMES + branch] = access.branches >> branch & 1
        seen[PAGE_OFFSET] = offset_of(access.line) / (PAGE_LINES - 1)
        seen[HIT], seen[FIRST_USE], seen[LATE] = access.hit, access.first_use, access.late
        seen[MSHRS] = min(access.machine.mshr_occupancy(), 1.0)
        seen[DRAM] = min(access.machine.dram_utilisation(), 1.0)

    def _observe_deltas(self, entry: int, at: int) -> None:
        first, most = entry * DELTAS, (1 << DELTA_BITS - 1) - 1
        if self.line != self.last_lines[entry]:
            for age in range(DELTAS - 1, 0, -1):
                self.deltas[first + age] = self.deltas[first + age - 1]
            self.deltas[first] = max(-most, min(self.line - self.last_lines[entry], most))
            self.last_lines[entry] = self.line
        for age in range(DELTAS):
            delta = self.deltas[first + age]
            size = math.log2(1 + abs(delta)) / (DELTA_BITS - 1)
            self.turn.observation[at + age] = size if delta >= 0 else -size


class PrefetchEnv(SimulatedEnv):
    """Action `n` prefetches the line `offsets[n]` away. With several traces, each episode draws one."""

    def __init__(
        self, trace: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], **settings: Any
    ) -> None:
        self.settings = self._validated(PrefetchSettings, settings)
        self._config = load_machine(self.settings.machine).config
        paths = [trace] if isinstance(trace, str | os.PathLike) else trace
        self._windows = [self._window(Path(path)) for path in paths]
        if not self._windows:
            raise InputError("PrefetchEnv: needs a trace")
        low = np.where(np.arange(SIZE) < OUTCOMES, -1, 0).astype(np.float32)
        super().__init__(len(self.settings.offsets), low, np.ones(SIZE, np.float32))

    def _window(self, path: Path) -> tuple[Trace, int]:
        window = Window(path, self.settings.warmup, self.settings.instructions)
        trace = window.open()
        if trace.instructions is None:
            trace = replace(trace, instructions=summarise(trace)["instructions"])
        return trace, window.warmup_of(trace)

    def _episode(self, turn: Turn, seed: int) -> Callable[[], Info]:
        settings, (trace, warmup) = self.settings, self._windows[self.np_random.integers(len(self._windows))]
        self._relay = Relay(turn, settings)
        placement = Placement(settings.level, settings.addresses, settings.trigger, settings.stores)
        machine = Machine(self._config, trace, [Installed("agent", self._relay, placement)], seed)
        return lambda: {"trace": trace.name, "seed": seed, "warmup": warmup} | measure(machine, trace, warmup)

    def _info(self) -> Info:
        relay = self._relay
        return {"ip": relay.ip, "line": relay.line, "cycle": relay.cycle}
