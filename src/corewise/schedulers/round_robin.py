from corewise.jit import component
from corewise.thermal.scheduler import Scheduler
from corewise.thermal.view import View


@component
class RoundRobin(Scheduler):
    """Pin each task to the next CPU in turn, busy or not."""

    turn: int

    def place(self, view: View, task: int) -> int:
        cpu = 0
        for _ in range(view.cpus):
            cpu = self.turn % view.cpus
            self.turn += 1
            if view.allowed[cpu]:
                break
        return cpu
