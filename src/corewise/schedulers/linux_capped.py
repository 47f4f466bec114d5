import math

from corewise.jit import component
from corewise.learning.hashing import Random
from corewise.schedulers.parts.budget import Budget
from corewise.schedulers.parts.limits import Fraction, Kelvins
from corewise.schedulers.parts.loads import any_candidate, balance
from corewise.thermal.scheduler import Scheduler
from corewise.thermal.view import View


@component
class LinuxCapped(Scheduler):
    """`linux`, with each CPU slowed just enough to keep its reading under one cap.

    The cap settles where response time is `slowdown` longer. A task is taken to warm its CPU by `rise_k`
    at full speed, and in proportion to the square of the frequency.
    """

    learned = ("budget",)

    rise_k: float
    random: Random
    budget: Budget

    def __init__(
        self,
        slowdown: Fraction = 0.025,
        rise_k: Kelvins = 18.0,
        level_k_per_s: Fraction = 0.03,
        seed: int = 0,
    ) -> None:
        self.rise_k, self.random = rise_k, Random(seed)
        self.budget = Budget(slowdown, 0.0, level_k_per_s)

    def on_readings(self, view: View) -> None:
        self.budget.account(view, view.peak_celsius())
        for cpu in range(view.cpus):
            if view.age_s(cpu) < view.elapsed_s and self.budget.busy_s > 0:
                power = view.utilisation[cpu] * view.frequency[cpu] ** 2
                power += (self.budget.level_c - view.celsius(cpu)) / self.rise_k
                view.limit[cpu] = math.sqrt(max(view.lowest_frequency**2, min(power, 1.0)))

    def on_finish(self, view: View, task: int) -> None:
        self.budget.close(view, task)

    def place(self, view: View, task: int) -> int:
        self.budget.open(task)
        return any_candidate(view, True, self.random)

    def adjust(self, view: View) -> None:
        balance(view, self.random)
