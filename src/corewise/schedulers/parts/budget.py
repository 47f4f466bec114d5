"""A temperature to hold, which settles where holding it costs a given share of response time."""

from corewise.jit import Doubles, Int32s, component
from corewise.thermal.view import MOST_TASKS, NONE, View

# At first, the level rises this fast while twice the budget is being spent.
FIRST_K_PER_S = 2.0
# The level is never this far below the hottest reading, where lowering it could no longer do anything.
SLACK_K = 15.0
# Moves may take this share of the budget, saved up over at most this long.
MOVES_SHARE, MOVES_SAVED_S = 0.5, 10.0


@component
class Budget:
    """Counts the delay that low frequencies and moves cause, by infinitesimal perturbation analysis.

    A task that is slowed ends late. If others are then sharing a CPU, they go on sharing it for as long,
    so its delay is paid again. `level_c` rises while more than `slowdown` is spent, and otherwise falls.
    """

    learned = ("level_c", "busy_s", "usual_tasks")

    frozen: bool
    slowdown: float
    move_s: float
    settled_k_per_s: float
    level_c: float
    busy_s: float
    usual_tasks: float
    move_credit_s: float
    delay_s: Doubles
    ran_on: Int32s

    def __init__(self, slowdown: float, move_s: float, settled_k_per_s: float) -> None:
        self.slowdown, self.move_s, self.settled_k_per_s = slowdown, move_s, settled_k_per_s
        self.delay_s, self.ran_on = Doubles(MOST_TASKS), Int32s(MOST_TASKS)

    def open(self, task: int) -> None:
        self.delay_s[task], self.ran_on[task] = 0.0, NONE

    def account(self, view: View, peak_c: float) -> None:
        """Charge the interval that has passed."""
        if view.tasks == 0 or view.elapsed_s == 0:
            return
        if not self.frozen:
            self._note_load(view, peak_c)
        spent_s, credit_per_s = 0.0, MOVES_SHARE * self.slowdown * view.tasks
        self.move_credit_s = min(
            self.move_credit_s + credit_per_s * view.elapsed_s, credit_per_s * MOVES_SAVED_S
        )
        for cpu in range(view.cpus):
            # What a governor or the hardware takes away is not the scheduler's to answer for.
            lost = 1 - view.frequency[cpu] if view.limit[cpu] < 1 else 0.0
            task = view.first[cpu]
            while task != NONE:
                moved = self.ran_on[task] != cpu and self.ran_on[task] != NONE
                delay_s = lost * view.elapsed_s / view.queued[cpu] + moved * self.move_s
                self.delay_s[task] += delay_s
                self.ran_on[task] = cpu
                spent_s += delay_s
                self.move_credit_s -= moved * self.move_s
                task = view.following[task]
        self._spend(spent_s - self.slowdown * (view.tasks * view.elapsed_s - spent_s))
        if self.level_c < peak_c - SLACK_K and spent_s == 0 and not self.frozen:
            self.level_c = peak_c - SLACK_K

    def close(self, view: View, task: int) -> None:
        heir = NONE
        for cpu in range(view.cpus):
            if view.queued[cpu] > 1 and (heir == NONE or cpu == view.cpu_of[task]):
                heir = view.first[cpu] if view.first[cpu] != task else view.following[task]
        if heir != NONE:
            self.delay_s[heir] += self.delay_s[task]
            # Once for the heir, and again for each task that slows the making up of the lost work.
            self._spend(self.delay_s[task] * view.queued[view.cpu_of[task]])

    def _note_load(self, view: View, peak_c: float) -> None:
        if self.busy_s == 0:
            self.level_c = peak_c
        self.busy_s += view.elapsed_s
        weight = min(view.elapsed_s / min(self.busy_s, 60.0), 1.0)
        self.usual_tasks += (view.tasks - self.usual_tasks) * weight

    def _spend(self, excess_s: float) -> None:
        if self.frozen:
            return
        k_per_s = max(FIRST_K_PER_S / (1 + self.busy_s / 2), self.settled_k_per_s)
        self.level_c += k_per_s * excess_s / (max(self.slowdown, 0.01) * max(self.usual_tasks, 1.0))
