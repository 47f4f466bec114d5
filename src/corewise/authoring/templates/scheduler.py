from corewise.jit import Doubles, component
from corewise.thermal.scheduler import Scheduler
from corewise.thermal.view import Topology, View


@component  # Compiles the hooks. Without it they run in Python, and may use anything.
class Template(Scheduler):
    """Of the least-loaded CPUs, choose the one that has been coolest lately."""

    # Every field is declared here: an int, a float, a bool, an array or a component.
    memory_s: float
    usual_c: Doubles

    # The parameters after `topology` are the settings, as in memory_s=2.
    def __init__(self, topology: Topology, memory_s: float = 0.2) -> None:
        self.memory_s = memory_s
        self.usual_c = Doubles(topology.cpus, fill=50)

    # The other hooks are on_start, on_finish and adjust.
    def on_readings(self, view: View) -> None:
        weight = min(view.elapsed_s / self.memory_s, 1.0)
        for cpu in range(view.cpus):
            self.usual_c[cpu] += weight * (view.celsius(cpu) - self.usual_c[cpu])

    def place(self, view: View, task: int) -> int:
        best, least = -1, view.least_load()
        for cpu in range(view.cpus):
            if view.load(cpu) == least and (best < 0 or self.usual_c[cpu] < self.usual_c[best]):
                best = cpu
        return best
