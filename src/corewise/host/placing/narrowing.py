"""The default way to pin: narrow a process once its demand is steady, and widen it at any sign of harm.

Only busy processes are narrowed, so a shell or a `make` that waits hands all the CPUs to its children.
One that may still count its CPUs, or hand its mask to a new child, is steered instead: it is moved to its
CPUs and at once given its whole mask back, and Linux leaves it there until it has a reason not to.
"""

from collections.abc import Iterator

from corewise.host import processes
from corewise.host.brood import Brood
from corewise.host.log import Log
from corewise.host.placing.demand import FIRST_PATIENCE_S, Demand
from corewise.host.placing.placer import Placement, Placer
from corewise.host.placing.runtimes import can_ask_for_affinity
from corewise.host.processes import Mask, family_of, repin

# A narrowed process that waits this share of two intervals running, while a CPU is idle, is being held back.
HELD_BACK_SHARE = 0.3


class Narrowing:
    def __init__(self, placer: Placer, log: Log, brood: Brood) -> None:
        self._placer, self._log, self._brood, self._wide = placer, log, brood, brood.wide
        self._demands: dict[int, Demand] = {}
        self._job_of: dict[int, int | None] = {}
        self._narrowed: dict[int, Placement] = {}
        self._waited: set[int] = set()
        self._jobs: dict[int, int] = {}

    def job_started(self, job: int, pid: int) -> None:
        self._jobs[pid] = job

    def job_ended(self, job: int, pid: int) -> None:
        del self._jobs[pid]

    def tick(self, now_s: float, elapsed_s: float) -> None:
        known = self._known()
        self._demands = dict(self._sampled(now_s, elapsed_s))
        self._job_of = {pid: self._job_of[pid] for pid in self._demands.keys() | self._narrowed.keys()}
        # With more work than CPUs there is nowhere cooler to go, and Linux shares time better.
        with self._placer.turn():
            crowded = sum(demand.cpus for demand in self._demands.values()) > self._placer.room
            masks = [placement.mask for placement in self._narrowed.values()]
            for pid in list(self._narrowed):
                if reason := self._reason_to_widen(pid, crowded, now_s):
                    self._widen(pid, reason)
            self._rescue_orphans(masks, known)
            if not crowded:
                self._narrow(now_s)
            moved = self._placer.adjust()
            for pid, placement in self._narrowed.items():
                if placement in moved:
                    self._send(self._demands[pid], moved[placement], placement.mask)
                    repin(self._new_descendants(pid), moved[placement], self._wide)
                    self._log.write("move", job=self._job_of[pid], pid=pid, cpus=sorted(placement.mask))

    def unpin_all(self) -> None:
        """Without the scheduler, which may be what has failed."""
        for pid, placement in self._narrowed.items():
            repin([pid, *self._new_descendants(pid)], placement.mask, self._wide)
        self._rescue_orphans([placement.mask for placement in self._narrowed.values()], self._known())

    def release_all(self, reason: str) -> None:
        self.unpin_all()
        for pid in list(self._narrowed):
            self._widen(pid, reason)

    def _known(self) -> set[int]:
        return self._jobs.keys() | self._demands.keys()

    def _sampled(self, now_s: float, elapsed_s: float) -> Iterator[tuple[int, Demand]]:
        waiting = [(pid, self._jobs.get(pid)) for pid in self._brood.roots() | self._jobs.keys()]
        while waiting:
            pid, job = waiting.pop()
            demand = self._demands.get(pid) or Demand(pid, now_s)
            demand.sample(now_s, elapsed_s)
            self._job_of[pid] = job
            waiting += [(child, job) for child in demand.children]
            yield pid, demand

    def _rescue_orphans(self, masks: list[Mask], known: set[int]) -> None:
        """A narrowed process may have started one and lost it, up to the moment that it was widened."""
        if masks and self._brood.roots() - known:
            for mask in masks:
                self._brood.unpin(mask, spared=known)

    def _new_descendants(self, pid: int) -> Iterator[int]:
        return (each for each in family_of(pid) if each != pid and each not in self._narrowed)

    def _reason_to_widen(self, pid: int, crowded: bool, now_s: float) -> str | None:
        demand, width = self._demands.get(pid), len(self._narrowed[pid].mask)
        if not demand or not demand.shares:
            return "ended"
        waited_before = pid in self._waited
        self._waited.discard(pid)
        if demand.waiting > HELD_BACK_SHARE and self._placer.has_idle_cpu:
            self._waited.add(pid)
        harms = {
            "started a thread, a child or a program": demand.branched,
            "wants more CPUs": demand.cpus > width,
            "waits while another CPU is idle": waited_before and pid in self._waited,
            "Linux has moved it": demand.steered and demand.last_busy_cpu not in self._narrowed[pid].mask,
        }
        demand.steered |= demand.branched
        for harm in filter(harms.get, harms):
            demand.back_off(now_s)
            return harm
        if demand.cpus < width and now_s - demand.steady_since_s >= FIRST_PATIENCE_S:
            return "wants fewer CPUs"
        return "more work than CPUs" if crowded else None

    def _widen(self, pid: int, reason: str) -> None:
        placement = self._narrowed[pid]
        if pid in self._demands:  # Otherwise the number may be another process's by now.
            repin([pid, *self._new_descendants(pid)], placement.mask, self._wide)
        del self._narrowed[pid]
        self._waited.discard(pid)
        self._placer.release(placement)
        self._log.write("widen", job=self._job_of[pid], pid=pid, reason=reason)

    def _narrow(self, now_s: float) -> None:
        ready = [
            demand
            for pid, demand in self._demands.items()
            if pid not in self._narrowed
            and 0 < demand.cpus < len(self._wide)
            and demand.is_steady(now_s)
            # A job that sets its own affinity is left to it.
            and all(processes.mask_of(tid) == self._wide for tid in demand.shares)
        ]
        for demand in ready:
            for tid, share in demand.shares.items():
                self._placer.discount(processes.last_cpu_of(demand.pid, tid), share)
        for demand in ready:
            pid = demand.pid
            placement = self._narrowed[pid] = self._placer.place(demand.cpus, now_s)
            demand.steered |= len(demand.shares) == 1 and can_ask_for_affinity(pid)
            self._send(demand, self._wide, placement.mask)
            event = "steer" if demand.steered else "pin"
            self._log.placed(event, self._job_of[pid], pid, placement.mask, placement.decision_s)

    def _send(self, demand: Demand, old: Mask, new: Mask) -> None:
        repin([demand.pid], self._wide if demand.steered else old, new)
        if demand.steered:
            repin([demand.pid], new, self._wide)
