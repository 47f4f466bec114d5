"""A Q-table and a Q-network behind one interface, for learners that can use either."""

from corewise.jit import Floats, component, interface
from corewise.learning.q_network import QNetwork
from corewise.learning.q_table import QTable


@interface
class ActionValues:
    def evaluate(self, state: Floats, values: Floats) -> None:
        """Write the value of each action into `values`."""
        raise NotImplementedError

    def update(self, state: Floats, action: int, target: float, alpha: float) -> None:
        """Move one value about `alpha` of the way to `target`."""
        raise NotImplementedError


@component
class Tabulated(ActionValues):
    """A state is one number: its row."""

    table: QTable

    def __init__(self, states: int, actions: int) -> None:
        self.table = QTable(states, actions)

    def evaluate(self, state: Floats, values: Floats) -> None:
        for action in range(len(values)):
            values[action] = self.table.value(int(state[0]), action)

    def update(self, state: Floats, action: int, target: float, alpha: float) -> None:
        self.table.update(int(state[0]), action, target, alpha)


@component
class Approximated(ActionValues):
    """A state is the network's inputs. Every value starts at zero, as in a table."""

    network: QNetwork

    def __init__(self, inputs: int, hidden: int, actions: int, seed: int) -> None:
        self.network = QNetwork(inputs, hidden, actions, (inputs**-0.5, hidden**-0.5, 0), seed)

    def evaluate(self, state: Floats, values: Floats) -> None:
        self._run(state)
        for action in range(len(values)):
            values[action] = self.network.values[action]

    def update(self, state: Floats, action: int, target: float, alpha: float) -> None:
        network = self.network
        self._run(state)
        network.errors.clear()
        # An unclipped error lets a bootstrapped network run away to infinity.
        network.errors[action] = max(-1.0, min(target - network.values[action], 1.0))
        network.update(alpha * network.stable_rate())

    def _run(self, state: Floats) -> None:
        for index in range(len(state)):
            self.network.inputs[index] = state[index]
        self.network.evaluate()
