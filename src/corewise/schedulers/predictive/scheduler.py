import math
from typing import Annotated

from annotated_types import Interval

from corewise.jit import Doubles, Int32s, component
from corewise.schedulers.parts.budget import Budget
from corewise.schedulers.parts.limits import Fraction, Kelvins, Seconds
from corewise.schedulers.parts.loads import overloaded
from corewise.schedulers.predictive.background import Background
from corewise.schedulers.predictive.ceiling import Ceiling
from corewise.schedulers.predictive.heats import Heats
from corewise.schedulers.predictive.outlook import Outlook
from corewise.thermal.scheduler import Scheduler
from corewise.thermal.view import NONE, TASK_LOAD, Topology, View

IDLE_UTILISATION = 0.1
SWAPS_PER_PLAN = 4
# On a larger chip the CPUs take turns, so that a search does not grow with the square of their number.
SOURCES_PER_SEARCH = 16


@component
class Predictive(Scheduler):
    """Learn the chip's response and each task's heat from the sensors, then place, move and slow to suit.

    A CPU reads its background, which idle CPUs teach, plus the rise that its own tasks add. A new task goes
    to the least-loaded CPU where the hottest will gain least. Two CPUs swap their tasks when that is worth
    `worth_k`. Where frequency may be set, the hottest CPUs are slowed until response time is `slowdown`
    longer. It is told nothing of the floorplan, the power or the sensors' errors.
    """

    learned = ("background", "heats", "budget")

    moves: bool
    slows: bool
    worth_k: float
    replan_s: float
    background: Background
    heats: Heats
    outlook: Outlook
    ceiling: Ceiling
    budget: Budget
    plan_at_s: float
    turn: int
    rise_k: Doubles
    speaker: Int32s  # For each sensor, the CPU whose temperature it has just given, or NONE.

    def __init__(
        self,
        topology: Topology,
        slowdown: Fraction = 0.025,
        frequency: bool = True,
        migration: bool = True,
        move_s: Fraction = 0.001,
        worth_k: Kelvins = 0.3,
        softness_k: Annotated[float, Interval(ge=0.5, le=50)] = 3.0,
        horizon_s: Seconds = 0.1,
        replan_s: Seconds = 0.06,
        give_k: Kelvins = 0.5,
        caution: Annotated[float, Interval(ge=0, le=5)] = 1.15,
        level_k_per_s: Fraction = 0.01,
    ) -> None:
        self.moves, self.slows = migration, frequency and slowdown > 0 and topology.lowest_frequency < 1
        self.worth_k, self.replan_s = worth_k, replan_s
        self.background, self.heats = Background(topology.cpus), Heats(topology.cpus, caution)
        self.outlook = Outlook(self.background, self.heats, horizon_s, softness_k)
        self.ceiling = Ceiling(self.background, self.heats, give_k)
        self.budget = Budget(slowdown, move_s, level_k_per_s)
        self.rise_k, self.speaker = Doubles(topology.cpus), Int32s(topology.sensors)

    def on_start(self, view: View) -> None:
        self.background.start(view.mean_celsius())
        self.budget.move_credit_s = 0.0
        self.plan_at_s, self.turn, self.outlook.plans = view.now_s, 0, 0

    def on_readings(self, view: View) -> None:
        background = self.background
        self._estimate_rises(view)
        background.suppose(self.rise_k, view.elapsed_s)
        self._find_speakers(view)
        for sensor in range(len(self.speaker)):
            cpu = self.speaker[sensor]
            if cpu != NONE and view.queued[cpu] and view.utilisation[cpu] >= IDLE_UTILISATION:
                if self.heats.measured_on[view.first[cpu]] == NONE and view.queued[cpu] == 1:
                    self.plan_at_s = view.now_s  # Its heat is about to be known for the first time.
                self.heats.learn(view, cpu, view.reading_c[sensor] - background.reading_c(cpu))
        # With the heats corrected, the idle CPUs can teach the background.
        self._estimate_rises(view)
        background.advance(self.rise_k, view.elapsed_s)
        for sensor in range(len(self.speaker)):
            cpu = self.speaker[sensor]
            if cpu != NONE and view.utilisation[cpu] < IDLE_UTILISATION:
                background.learn(cpu, view.reading_c[sensor], view.now_s)
        background.settle()
        self.budget.account(view, self.ceiling.peak_c if self.slows else view.peak_celsius())

    def on_finish(self, view: View, task: int) -> None:
        self.heats.close(task)
        self.budget.close(view, task)
        self.plan_at_s = view.now_s

    def place(self, view: View, task: int) -> int:
        self.heats.open(view, task)
        self.budget.open(task)
        return self._best_cpu(view, task)

    def adjust(self, view: View) -> None:
        if self.moves:
            for _ in range(view.tasks):
                busiest = overloaded(view)
                if busiest == NONE:
                    break
                view.move(view.first[busiest], self._best_cpu(view, view.first[busiest]))
            if view.now_s >= self.plan_at_s and self.budget.move_credit_s > 0:
                self.plan_at_s = view.now_s + self.replan_s
                for _ in range(SWAPS_PER_PLAN):
                    if not self._swap_best_pair(view):
                        break
        if self.slows:
            self.ceiling.forecast(view)
            self.ceiling.hold(view, self.budget.level_c if self.budget.busy_s else math.inf)

    def _estimate_rises(self, view: View) -> None:
        for cpu in range(view.cpus):
            self.rise_k[cpu] = self.heats.past_rise_k(view, cpu)

    def _find_speakers(self, view: View) -> None:
        """A shared sensor is taken to report the CPU that the model thinks has the highest rise."""
        for sensor in range(len(self.speaker)):
            self.speaker[sensor] = NONE
        for cpu in range(view.cpus):
            sensor = view.sensor_of[cpu]
            if sensor != NONE and view.fresh[sensor] and view.age_s(cpu) <= view.elapsed_s:
                rival = self.speaker[sensor]
                if rival == NONE or self.rise_k[cpu] > self.rise_k[rival]:
                    self.speaker[sensor] = cpu

    def _best_cpu(self, view: View, task: int) -> int:
        outlook, heat_k = self.outlook, self.heats.of_task(task, True)
        outlook.refresh(view)
        least, best, best_cost = view.least_load(), NONE, math.inf
        for cpu in range(view.cpus):
            if view.load(cpu) == least:
                added_k = (heat_k - outlook.heat_k[cpu]) / (view.queued[cpu] + view.foreign[cpu] + 1)
                cost = outlook.cost(cpu, 0.0, cpu, added_k)
                if best == NONE or cost < best_cost:
                    best, best_cost = cpu, cost
        return best

    def _swap_best_pair(self, view: View) -> bool:
        outlook, hot, cool, best_cost = self.outlook, NONE, NONE, -self.worth_k
        outlook.refresh(view)
        for _ in range(min(view.cpus, SOURCES_PER_SEARCH)):
            one = self.turn = (self.turn + 1) % view.cpus
            if -outlook.rise_k[one] * outlook.pressure[one] >= best_cost or view.foreign[one]:
                continue
            for other in range(view.cpus):
                heat_k = outlook.heat_k[one] - outlook.heat_k[other]
                if heat_k > 0 and outlook.least_cost(one, other, heat_k) < best_cost:
                    cost = outlook.cost(one, heat_k, other, heat_k)
                    if cost < best_cost and self._alike(view, one, other):
                        hot, cool, best_cost = one, other, cost
        if hot == NONE:
            return False
        self._swap(view, hot, cool)
        return True

    def _alike(self, view: View, one: int, other: int) -> bool:
        """Whether each CPU would give the other's tasks as much time as they have now."""
        return (
            view.load(one) - TASK_LOAD * view.queued[one] == view.load(other) - TASK_LOAD * view.queued[other]
        )

    def _swap(self, view: View, one: int, other: int) -> None:
        # A task that arrives goes first in its queue, so those that were there still follow this one.
        returning = view.first[other]
        while view.queued[one]:
            view.move(view.first[one], other)
        while returning != NONE:
            task, returning = returning, view.following[returning]
            view.move(task, one)
