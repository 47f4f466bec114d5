"""All that a scheduler can see and do. The simulator and a live host fill it in alike."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from corewise.jit import Bytes, Doubles, Int32s, component

NONE = -1
MOST_TASKS = 4096
# What a CPU is taken to read before any sensor has reported.
UNREAD_CELSIUS = 50.0
# A task on a CPU counts twice as much as one on its SMT sibling.
TASK_LOAD, FORBIDDEN_LOAD = 2, 1 << 30


@dataclass(frozen=True)
class Topology:
    """CPUs, cores and sensors are each numbered from 0, without gaps."""

    sensor_of: tuple[int, ...]
    """For each CPU, its sensor, which others may share, or NONE."""
    core_of: tuple[int, ...]
    """For each CPU, the physical core that it shares with its SMT siblings."""
    lowest_frequency: float = 1.0
    """The lowest limit that a scheduler may set. It is 1 where frequency may not be set."""

    @classmethod
    def plain(cls, cpus: int, cpus_per_sensor: int = 1, lowest_frequency: float = 1.0) -> Self:
        return cls(tuple(cpu // cpus_per_sensor for cpu in range(cpus)), tuple(range(cpus)), lowest_frequency)

    @property
    def cpus(self) -> int:
        return len(self.sensor_of)

    @property
    def sensors(self) -> int:
        return max(self.sensor_of) + 1


@component
class View:
    """A task is one CPU's worth of demand, so a job that needs a set of CPUs is several tasks.

    Tasks are numbered below MOST_TASKS, and a number is used again once its task has finished.
    Frequencies are fractions of the highest. A scheduler changes only `limit`, and calls `move`.
    """

    cpus: int
    lowest_frequency: float
    now_s: float
    elapsed_s: float  # Since the readings before these. It need not be constant.
    tasks: int
    # For each sensor.
    reading_c: Doubles
    read_at_s: Doubles
    fresh: Bytes  # It gave a new reading in the last interval.
    # For each CPU.
    sensor_of: Int32s
    sibling: Int32s  # The next CPU of the same core, in a ring.
    allowed: Bytes  # Tasks may be put on it now.
    foreign: Int32s  # Busy threads that are not ours to move.
    utilisation: Doubles  # Over the last interval, from 0 to 1.
    frequency: Doubles  # Over the last interval.
    limit: Doubles  # The highest frequency that the scheduler permits.
    queued: Int32s  # Its tasks, which share it equally.
    first: Int32s  # The latest of them, or NONE.
    # For each task.
    following: Int32s  # The next on the same CPU, or NONE.
    cpu_of: Int32s
    arrived_s: Doubles
    work_done_s: Doubles  # CPU time so far, scaled to the highest frequency.

    def __init__(self, topology: Topology) -> None:
        cpus = self.cpus = topology.cpus
        self.lowest_frequency = topology.lowest_frequency
        self.reading_c, self.fresh = Doubles(topology.sensors), Bytes(topology.sensors)
        self.read_at_s = Doubles(topology.sensors, -math.inf)
        self.sensor_of = Int32s.over(np.array(topology.sensor_of, np.int32))
        self.sibling = Int32s(cpus)
        for core in set(topology.core_of):
            threads = np.flatnonzero(np.equal(topology.core_of, core))
            self.sibling.values[threads] = np.roll(threads, -1)
        self.allowed, self.foreign = Bytes(cpus, 1), Int32s(cpus)
        self.utilisation, self.frequency, self.limit = Doubles(cpus), Doubles(cpus, 1), Doubles(cpus, 1)
        self.queued, self.first = Int32s(cpus), Int32s(cpus, NONE)
        self.following, self.cpu_of = Int32s(MOST_TASKS, NONE), Int32s(MOST_TASKS, NONE)
        self.arrived_s, self.work_done_s = Doubles(MOST_TASKS), Doubles(MOST_TASKS)

    def age_s(self, cpu: int) -> float:
        """How old the CPU's reading is: infinite if it has none."""
        sensor = self.sensor_of[cpu]
        return math.inf if sensor == NONE else self.now_s - self.read_at_s[sensor]

    def celsius(self, cpu: int) -> float:
        """The CPU's latest reading. One that has none is taken to be as warm as the others on average."""
        if self.age_s(cpu) < math.inf:
            return self.reading_c[self.sensor_of[cpu]]
        total, count = 0.0, 0
        for sensor in range(len(self.reading_c)):
            if self.read_at_s[sensor] > -math.inf:
                total += self.reading_c[sensor]
                count += 1
        return total / count if count else UNREAD_CELSIUS

    def mean_celsius(self) -> float:
        total = 0.0
        for cpu in range(self.cpus):
            total += self.celsius(cpu)
        return total / self.cpus

    def peak_celsius(self) -> float:
        peak = -math.inf
        for cpu in range(self.cpus):
            peak = max(peak, self.celsius(cpu))
        return peak

    def load(self, cpu: int) -> int:
        """How crowded a CPU is. Of two idle ones, that with a busy sibling is the more loaded."""
        if not self.allowed[cpu]:
            return FORBIDDEN_LOAD
        other = self.sibling[cpu]
        while other != cpu and self.queued[other] + self.foreign[other] == 0:
            other = self.sibling[other]
        return TASK_LOAD * (self.queued[cpu] + self.foreign[cpu]) + (other != cpu)

    def least_load(self) -> int:
        least = FORBIDDEN_LOAD
        for cpu in range(self.cpus):
            least = min(least, self.load(cpu))
        return least

    def move(self, task: int, cpu: int) -> None:
        if self.cpu_of[task] == NONE:
            raise ValueError("a scheduler moved a task that is not running")
        self.unlink(task)
        self.link(task, cpu)

    def link(self, task: int, cpu: int) -> None:
        if not (0 <= cpu < self.cpus and self.allowed[cpu]):
            raise ValueError("a scheduler chose a CPU that does not exist or is not allowed")
        self.following[task], self.first[cpu] = self.first[cpu], task
        self.cpu_of[task] = cpu
        self.queued[cpu] += 1
        self.tasks += 1

    def unlink(self, task: int) -> None:
        cpu = self.cpu_of[task]
        before = self.first[cpu]
        if before == task:
            self.first[cpu] = self.following[task]
        else:
            while self.following[before] != task:
                before = self.following[before]
            self.following[before] = self.following[task]
        self.cpu_of[task] = NONE
        self.queued[cpu] -= 1
        self.tasks -= 1
