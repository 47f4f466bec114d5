from corewise.jit import component
from corewise.learning.action_values import Approximated
from corewise.schedulers.parts.agent import Agent
from corewise.schedulers.parts.limits import Among, Celsius, Count, Discount, Fraction, Units
from corewise.thermal.scheduler import Scheduler
from corewise.thermal.view import Topology, View

REWARD_UNIT_K = 10.0


@component
class Ltb(Scheduler):
    """Q-learning of where to pin each task, rewarded by the margin under a threshold (LTB, 2015).

    As the ReLeTA paper describes it: the state is every reading, and the reward is the threshold less
    the hottest. Reconstructed: every default. Departures: it has `releta`'s network, so that the two differ
    in state and reward alone; no router temperatures; and the least-loaded cores unless `among=all`.
    """

    learned = ("agent",)

    threshold_c: float
    agent: Agent

    def __init__(
        self,
        topology: Topology,
        among: Among = "least-loaded",
        alpha: Fraction = 0.8,
        gamma: Discount = 0.0,
        epsilon: Fraction = 0.3,
        settling: Count = 200,
        hidden: Units = 64,
        threshold_c: Celsius = 70.0,
        seed: int = 0,
    ) -> None:
        cpus, self.threshold_c = topology.cpus, threshold_c
        q = Approximated(cpus, hidden, cpus, seed)
        self.agent = Agent(q, cpus, cpus, among, alpha, gamma, epsilon, settling, seed)

    def place(self, view: View, task: int) -> int:
        self._describe(view)
        return self.agent.choose(view, task)

    def on_finish(self, view: View, task: int) -> None:
        self._describe(view)
        self.agent.learn(view, task, (self.threshold_c - view.peak_celsius()) / REWARD_UNIT_K)

    def _describe(self, view: View) -> None:
        for cpu in range(view.cpus):
            self.agent.state[cpu] = (view.celsius(cpu) - 60) / 20
