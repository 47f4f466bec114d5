"""The tasks of a stream as they run: the facts about them that a scheduler cannot see."""

import math

from corewise.jit import Doubles, Int32s, component
from corewise.thermal.simulator.tasks import Stream
from corewise.thermal.view import MOST_TASKS, NONE, View


@component
class Runs:
    migration_s: float
    phase_count: int
    phases: Doubles
    admitted: int
    moves: int  # In this step.
    # For each entry of the stream.
    arrival_s: Doubles
    work_s: Doubles
    watts: Doubles
    program: Int32s
    finished_s: Doubles  # Infinite until it has.
    # For each task of the view.
    entry: Int32s
    left_s: Doubles
    ran_on: Int32s
    # The tasks that finished in this step.
    done: Int32s
    done_count: int

    def __init__(self, stream: Stream, migration_s: float) -> None:
        self.migration_s, self.phase_count = migration_s, stream.phases.shape[1]
        self.phases, self.program = Doubles.over(stream.phases.ravel()), Int32s.over(stream.program)
        self.arrival_s, self.work_s = Doubles.over(stream.arrival_s), Doubles.over(stream.work_s)
        self.watts, self.finished_s = Doubles.over(stream.watts), Doubles(len(stream), math.inf)
        self.entry, self.ran_on, self.done = Int32s(MOST_TASKS), Int32s(MOST_TASKS), Int32s(MOST_TASKS)
        self.left_s = Doubles(MOST_TASKS)

    def next_arrival_s(self) -> float:
        return self.arrival_s[self.admitted] if self.admitted < len(self.arrival_s) else math.inf

    def admit(self, task: int) -> None:
        self.entry[task], self.ran_on[task] = self.admitted, NONE
        self.left_s[task] = self.work_s[self.admitted]
        self.admitted += 1

    def run(self, view: View, cpu: int, step_s: float) -> float:
        """Share a step between a CPU's tasks, and give their mean power at full speed."""
        task, watts = view.first[cpu], 0.0
        if task == NONE:
            return 0.0
        share_s = step_s * view.frequency[cpu] / view.queued[cpu]
        while task != NONE:
            if self.ran_on[task] != cpu and self.ran_on[task] != NONE:
                self.left_s[task] += self.migration_s
                self.moves += 1
            self.ran_on[task] = cpu
            watts += self._watts(task)
            done_s = min(share_s, self.left_s[task])
            view.work_done_s[task] += done_s
            self.left_s[task] -= done_s
            if self.left_s[task] <= 0:
                self.finished_s[self.entry[task]] = view.now_s + step_s * done_s / share_s
                self.done[self.done_count] = task
                self.done_count += 1
            task = view.following[task]
        return watts / view.queued[cpu]

    def _watts(self, task: int) -> float:
        entry = self.entry[task]
        progress = max(1 - self.left_s[task] / self.work_s[entry], 0.0)
        phase = min(int(progress * self.phase_count), self.phase_count - 1)
        return self.watts[entry] * self.phases[self.program[entry] * self.phase_count + phase]
