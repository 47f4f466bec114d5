"""How many CPUs a process wants, and whether it has wanted them for long enough to be narrowed."""

import math

from corewise.host import processes

# A process that is runnable for less of the time than this makes too little heat to be worth placing.
BUSY_SHARE = 0.5
# Demand may pass a whole number of CPUs by this much before it counts as one more.
SLACK = 0.2
# Each narrowing that has to be undone makes the next one wait longer, which bounds what they can cost.
FIRST_PATIENCE_S, PATIENCE_GROWTH, LONGEST_PATIENCE_S = 0.5, 4, 32


class Demand:
    def __init__(self, pid: int, now_s: float) -> None:
        self.pid, self.patience_s, self.steady_since_s = pid, FIRST_PATIENCE_S, now_s
        self.cpus = 0
        self.waiting = 0.0
        """The share of the last interval that it waited for each of its CPUs."""
        self.shares: dict[int, float] = {}
        """For each thread, the share of the last interval that it ran."""
        self.children: list[int] = []
        self.branched = False
        """In the last interval it started a thread or a child, or became another program."""
        self.steered = False
        """Its mask must stay whole."""
        self._seconds: dict[int, tuple[float, float]] = {}
        self._history: object = None

    def sample(self, now_s: float, elapsed_s: float) -> None:
        seconds = {tid: processes.seconds_of(self.pid, tid) for tid in self._seconds}
        children, history = self.children, self._history
        # A process that has not run has started nothing.
        if not seconds or seconds != self._seconds:
            threads = processes.threads_of(self.pid)
            seconds = {tid: seconds.get(tid) or processes.seconds_of(self.pid, tid) for tid in threads}
            children, history = processes.children_of(self.pid, threads), processes.history_of(self.pid)
        self.branched = bool(
            seconds.keys() - self._seconds.keys()
            or {*children} - {*self.children}
            or history != self._history
        )
        # Time spent waiting counts as demand, or a process squeezed onto one CPU would seem content.
        runnable, waiting, self.shares = 0.0, 0.0, {}
        for tid, (ran_s, waited_s) in seconds.items():
            ran_before_s, waited_before_s = self._seconds.get(tid, (0, 0))
            self.shares[tid] = min((ran_s - ran_before_s) / elapsed_s, 1)
            waited = min((waited_s - waited_before_s) / elapsed_s, 1 - self.shares[tid])
            runnable, waiting = runnable + self.shares[tid] + waited, waiting + waited
        cpus = math.ceil(runnable - SLACK) if runnable >= BUSY_SHARE else 0
        if self.branched or cpus != self.cpus:
            self.steady_since_s = now_s
        self.cpus, self.waiting = cpus, waiting / max(cpus, 1)
        self._seconds, self.children, self._history = seconds, children, history

    @property
    def last_busy_cpu(self) -> int | None:
        return processes.last_cpu_of(self.pid, max(self.shares, key=self.shares.__getitem__))

    def is_steady(self, now_s: float) -> bool:
        return now_s - self.steady_since_s >= self.patience_s

    def back_off(self, now_s: float) -> None:
        self.patience_s = min(self.patience_s * PATIENCE_GROWTH, LONGEST_PATIENCE_S)
        self.steady_since_s = now_s
