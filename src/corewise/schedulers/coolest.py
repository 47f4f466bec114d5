import math

from corewise.jit import component
from corewise.schedulers.parts.limits import Among
from corewise.schedulers.parts.loads import highest_load
from corewise.thermal.scheduler import Scheduler
from corewise.thermal.view import NONE, View


@component
class Coolest(Scheduler):
    """Pin each task to the CPU with the lowest reading."""

    least_loaded: bool

    def __init__(self, among: Among = "least-loaded") -> None:
        self.least_loaded = among == "least-loaded"

    def place(self, view: View, task: int) -> int:
        highest, coolest, lowest_c = highest_load(view, self.least_loaded), NONE, math.inf
        for cpu in range(view.cpus):
            if view.load(cpu) <= highest and view.celsius(cpu) < lowest_c:
                coolest, lowest_c = cpu, view.celsius(cpu)
        return coolest
