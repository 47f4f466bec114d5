"""The scheduler interface, and what drives it. docs/writing-a-scheduler.md is its manual."""

import math
from typing import ClassVar

import numpy as np

from corewise.jit import Int32s, component, interface
from corewise.thermal.view import MOST_TASKS, Topology, View

HOOKS = ("on_start", "on_readings", "on_finish", "place", "adjust")


@interface
class Scheduler:
    """Subclass it, add `@component`, and define `place` and the other hooks that you need.

    The parameters of `__init__` are the scheduler's settings, except that one named `topology` gets the
    machine's and one named `seed` the run's seed.
    """

    # The fields that hold what it has learned, as dotted names. A scheduler that has any is trained
    # before it is measured, and leaves them alone while `frozen`.
    learned: ClassVar[tuple[str, ...]] = ()

    def on_start(self, view: View) -> None:
        """A session begins, with no tasks and a new clock. Only what was learned carries over."""

    def on_readings(self, view: View) -> None:
        """An interval has passed. The tasks are still where they were during it."""

    def on_finish(self, view: View, task: int) -> None:
        """The task is about to leave its CPU."""

    def place(self, view: View, task: int) -> int:
        """The CPU for a task that has arrived. At least one is allowed."""
        raise NotImplementedError("a scheduler must define place")

    def adjust(self, view: View) -> None:
        """Move tasks and set frequency limits for the coming interval."""


@component
class Dispatcher:
    """One session of a scheduler, as the simulator and a live host both drive it.

    Call `start` once. Then, for each interval: `record` each new reading and fill in the view's facts
    about the CPUs; `observe`; `finish` and `arrive` for each task that did; `adjust`; and make
    `view.cpu_of` and `view.limit` true. A task may also arrive or finish between intervals.
    """

    scheduler: Scheduler
    view: View
    unused: Int32s  # A stack of task numbers, whose top is at `view.tasks`.

    def __init__(self, scheduler: Scheduler, topology: Topology) -> None:
        self.scheduler, self.view = scheduler, View(topology)
        self.unused = Int32s.over(np.arange(MOST_TASKS, dtype=np.int32))

    def record(self, sensor: int, celsius: float, read_at_s: float) -> None:
        """A sensor that is not recorded keeps its last reading, which ages."""
        view = self.view
        if math.isfinite(celsius):
            view.reading_c[sensor], view.read_at_s[sensor], view.fresh[sensor] = celsius, read_at_s, True

    def start(self, now_s: float) -> None:
        self.view.now_s = now_s
        self.scheduler.on_start(self.view)

    def observe(self, now_s: float) -> None:
        view = self.view
        view.elapsed_s, view.now_s = max(now_s - view.now_s, 0.0), now_s
        self.scheduler.on_readings(view)
        for sensor in range(len(view.fresh)):
            view.fresh[sensor] = False

    def arrive(self, arrived_s: float) -> int:
        """Place a new task, and give its number. There must be fewer than MOST_TASKS."""
        view = self.view
        task = self.unused[view.tasks]
        view.arrived_s[task], view.work_done_s[task] = arrived_s, 0.0
        view.link(task, self.scheduler.place(view, task))
        return task

    def finish(self, task: int) -> None:
        self.scheduler.on_finish(self.view, task)
        self.view.unlink(task)
        self.unused[self.view.tasks] = task

    def adjust(self) -> None:
        self.scheduler.adjust(self.view)
