"""Streams of tasks: when each arrives, how much work it is, and the power that it draws."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from corewise.errors import InputError
from corewise.thermal.floorplan import Values
from corewise.thermal.simulator.scenario import Scenario

MOST_STREAM_TASKS = 2_000_000
WORK_SPREAD = 0.6  # Of its logarithm.
WATTS_SPREAD = 0.1
# One at a time, a task comes at this many times the mean work, and is cut short to end before the next.
SERIAL_PERIOD, SERIAL_LONGEST = 2.5, 2.4


class Program(NamedTuple):
    """A kind of task whose power changes as it runs."""

    phase_watts: Sequence[float]
    """In stretches of equal length. Every program of a stream has the same number."""
    work_scale: float = 1.0


@dataclass(frozen=True)
class Stream:
    """A task's power is its `watts` times the current phase in its row of `phases`."""

    arrival_s: Values
    work_s: Values
    watts: Values
    program: NDArray[np.int32]
    phases: Values = field(default_factory=lambda: np.ones((1, 1)))

    def __len__(self) -> int:
        return len(self.arrival_s)

    @property
    def joules(self) -> float:
        """At full speed, on average cores."""
        return float((self.work_s * self.watts) @ self.phases.mean(axis=1)[self.program])

    def taken(self, which: NDArray[np.intp]) -> Stream:
        columns = {name: getattr(self, name)[which] for name in ("arrival_s", "work_s", "watts", "program")}
        return replace(self, **columns)

    def span_s(self, cores: int) -> float:
        """How long the tasks take at the least."""
        return float(max((self.arrival_s + self.work_s).max(), self.work_s.sum() / cores))

    def repeated(self, tasks: int, cores: int) -> Stream:
        """The first `tasks` of this stream played over and over."""
        rounds, which = np.divmod(np.arange(tasks), len(self))
        return replace(self.taken(which), arrival_s=self.arrival_s[which] + rounds * self.span_s(cores))


def arrivals_per_s(scenario: Scenario, cores: int) -> float:
    return (1 / SERIAL_PERIOD if scenario.arrivals == "serial" else scenario.load * cores) / scenario.work_s


def generated(
    scenario: Scenario,
    cores: int,
    seconds: float,
    generator: np.random.Generator,
    programs: Sequence[Program] = (),
) -> Stream:
    """Log-normal work. Each task is hot or cool or, if there are `programs`, one of those."""
    rate = arrivals_per_s(scenario, cores)
    if rate * seconds > MOST_STREAM_TASKS:
        raise InputError(f"{rate * seconds:,.0f} tasks are past the limit of {MOST_STREAM_TASKS:,} a run")
    if scenario.arrivals == "serial":
        arrival_s, longest = np.arange(0, seconds, 1 / rate, dtype=float), SERIAL_LONGEST
    else:
        arrival_s, longest = np.sort(generator.uniform(0, seconds, generator.poisson(rate * seconds))), np.inf
    count = len(arrival_s)
    work = np.minimum(generator.lognormal(-(WORK_SPREAD**2) / 2, WORK_SPREAD, count), longest)
    watts, kind = generator.uniform(1 - WATTS_SPREAD, 1 + WATTS_SPREAD, count), generator.random(count)
    if programs:
        program = (kind * len(programs)).astype(np.int32)
    else:
        program = (kind < scenario.hot_share).astype(np.int32)
        programs = Program([scenario.cool_watts]), Program([scenario.hot_watts])
    work_s = work * scenario.work_s * np.array([each.work_scale for each in programs])[program]
    return Stream(arrival_s, work_s, watts, program, np.array([each.phase_watts for each in programs], float))
