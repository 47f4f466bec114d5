"""A scheduler of the simulator, asked about real CPUs. CPUs go by the kernel's numbers out here."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from corewise.host.placing.claims import Claims
from corewise.host.placing.demand import BUSY_SHARE
from corewise.host.processes import Mask
from corewise.host.sensing.activity import Activity
from corewise.host.sensing.cpus import Cpu
from corewise.jit import compiled
from corewise.thermal.scheduler import Dispatcher, Scheduler
from corewise.thermal.view import Topology


@dataclass(eq=False)
class Placement:
    tasks: list[int]
    mask: Mask
    decision_s: float


class Placer:
    def __init__(
        self, scheduler: Scheduler, topology: Topology, cpus: list[Cpu], usable: Mask, claims: Claims
    ) -> None:
        self._dispatcher = dispatcher = Dispatcher(scheduler, topology)
        self._start, self._observe = compiled(dispatcher.start), compiled(dispatcher.observe)
        self._arrive, self._finish = compiled(dispatcher.arrive), compiled(dispatcher.finish)
        self._adjust, self._view = compiled(dispatcher.adjust), dispatcher.view
        self._numbers, self._claims, self._usable = [cpu.number for cpu in cpus], claims, usable
        self._placements: list[Placement] = []
        self._utilisation = dict.fromkeys(self._numbers, 0.0)
        self._foreign = dict(self._utilisation)
        """How busy each CPU was with what is not being placed."""
        self._ours_lately: set[int] = set()
        self._claimed: set[int] = set()

    @property
    def room(self) -> int:
        """How many CPUs no other invocation has claimed, as of this turn."""
        return len(self._usable - self._claimed)

    @property
    def has_idle_cpu(self) -> bool:
        return any(self._utilisation[cpu] < BUSY_SHARE for cpu in self._usable)

    def start(self, now_s: float) -> None:
        self._start(now_s)

    def record(self, now_s: float, readings: dict[int, float | None]) -> None:
        for sensor, celsius in readings.items():
            if celsius is not None:
                self._dispatcher.record(sensor, celsius, now_s)

    def observe(self, now_s: float, activity: Activity) -> None:
        view = self._view
        self._utilisation = dict(zip(self._numbers, activity.utilisation, strict=True))
        self._foreign = self._utilisation | dict.fromkeys(self._ours_lately, 0.0)
        self._ours_lately = self._held()
        view.utilisation.values[:], view.frequency.values[:] = activity.utilisation, activity.frequency
        self._show_others()
        for placement in self._placements:
            for task in placement.tasks:
                cpu = view.cpu_of[task]
                speed = view.utilisation[cpu] * view.frequency[cpu] / view.queued[cpu]
                view.work_done_s[task] += speed * (now_s - view.now_s)
        self._observe(now_s)

    def discount(self, cpu: int | None, share: float) -> None:
        """This much of a CPU's load is our own, and so no reason to avoid it."""
        if cpu in self._foreign:
            self._foreign[cpu] -= share

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Place and adjust within it, so that two invocations never choose at the same moment."""
        with self._claims.turn():
            self._claimed = self._claims.of_others(self._usable)
            yield
            self._claims.hold(self._held())

    def place(self, width: int, now_s: float) -> Placement:
        """`width` different CPUs, or all that are usable if those are fewer."""
        tasks, chosen, decision_s = [], set[int](), 0.0
        self._show_others()
        for _ in range(min(width, len(self._usable))):
            # Other load may be gone in a moment, but two of our own on one CPU would stay there.
            unclaimed = self._usable - self._claimed - chosen
            self._allow(unclaimed - self._held() or unclaimed or self._usable - chosen)
            before_s = time.perf_counter()
            tasks.append(self._arrive(now_s))
            decision_s = max(decision_s, time.perf_counter() - before_s)
            chosen.add(self._numbers[self._view.cpu_of[tasks[-1]]])
        self._placements.append(Placement(tasks, frozenset(chosen), decision_s))
        self._ours_lately |= chosen
        return self._placements[-1]

    def release(self, placement: Placement) -> None:
        self._placements.remove(placement)
        self._claims.hold(self._held())
        for task in placement.tasks:
            self._finish(task)

    def adjust(self) -> dict[Placement, Mask]:
        """Let the scheduler move tasks. Gives the former mask of each placement that has changed."""
        view, moved = self._view, {}
        self._allow(self._usable - self._claimed | self._held())
        before = view.cpu_of.values.copy()
        self._adjust()
        for placement in self._placements:
            mask = frozenset(self._numbers[view.cpu_of[task]] for task in placement.tasks)
            if len(mask) < len(placement.tasks):  # Two of a job's CPUs must not become one.
                for task in placement.tasks:
                    view.move(task, int(before[task]))
            elif mask != placement.mask:
                moved[placement], placement.mask = placement.mask, mask
                self._ours_lately |= mask
        return moved

    def _held(self) -> set[int]:
        return {cpu for placement in self._placements for cpu in placement.mask}

    def _allow(self, cpus: Mask) -> None:
        self._view.allowed.values[:] = [cpu in cpus for cpu in self._numbers]

    def _show_others(self) -> None:
        self._view.foreign.values[:] = [
            cpu in self._claimed or self._foreign[cpu] >= BUSY_SHARE for cpu in self._numbers
        ]
