"""The paper's way to pin: a fixed number of CPUs for each job, chosen before it starts."""

import os

from corewise.host.brood import Brood
from corewise.host.log import Log
from corewise.host.placing.placer import Placement, Placer
from corewise.host.processes import Mask, family_of, last_cpu_of, repin


class Pinning:
    def __init__(self, placer: Placer, log: Log, brood: Brood, width: int) -> None:
        self._placer, self._log, self._brood, self._width = placer, log, brood, width
        self._placements: dict[int, Placement] = {}
        self._pids: dict[int, int] = {}
        self._given: set[Mask] = set()
        """The masks that a process may still have from us."""
        self._first = True

    def place(self, job: int, now_s: float) -> Mask:
        if self._first:  # Loading the scheduler has just kept a CPU busy.
            self._placer.discount(last_cpu_of(os.getpid(), os.getpid()), 1)
            self._first = False
        with self._placer.turn():
            self._placements[job] = self._placer.place(self._width, now_s)
        self._given.add(self._placements[job].mask)
        return self._placements[job].mask

    def job_started(self, job: int, pid: int) -> None:
        if placement := self._placements.get(job):
            self._pids[job] = pid
            self._log.placed("pin", job, pid, placement.mask, placement.decision_s)

    def job_ended(self, job: int, pid: int) -> None:
        self.release(job)
        # A daemon that the job has left must not keep its CPUs for ever.
        for mask in self._given - {placement.mask for placement in self._placements.values()}:
            self._brood.unpin(mask, spared=self._pids.values())
            self._given.remove(mask)

    def release(self, job: int) -> None:
        self._pids.pop(job, None)
        if job in self._placements:
            self._placer.release(self._placements.pop(job))

    def tick(self, now_s: float, elapsed_s: float) -> None:
        if len(self._pids) < len(self._placements):
            return  # A job is about to start on the CPUs that it was given.
        with self._placer.turn():
            moved = self._placer.adjust()
        for job, placement in self._placements.items():
            if placement in moved:
                self._given.add(placement.mask)
                repin(family_of(self._pids[job]), moved[placement], placement.mask)
                self._log.write("move", job=job, pid=self._pids[job], cpus=sorted(placement.mask))

    def unpin_all(self) -> None:
        for job, pid in self._pids.items():
            repin(family_of(pid), self._placements[job].mask, self._brood.wide)
        for mask in self._given:
            self._brood.unpin(mask, spared=self._pids.values())

    def release_all(self, reason: str) -> None:
        self.unpin_all()
        for job, pid in list(self._pids.items()):
            self.release(job)
            self._log.write("widen", job=job, pid=pid, reason=reason)
