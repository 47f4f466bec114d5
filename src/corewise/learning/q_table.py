"""One value for each state and action."""

from corewise.jit import Floats, component
from corewise.learning.temporal_difference import moved_towards


@component
class QTable:
    actions: int
    cells: Floats

    def __init__(self, states: int, actions: int, initial: float = 0.0) -> None:
        self.actions = actions
        self.cells = Floats(states * actions, initial)

    def value(self, state: int, action: int) -> float:
        return self.cells[state * self.actions + action]

    def best_action(self, state: int) -> int:
        best = 0
        for action in range(1, self.actions):
            if self.value(state, action) > self.value(state, best):
                best = action
        return best

    def update(self, state: int, action: int, target: float, alpha: float) -> None:
        self.cells[state * self.actions + action] = moved_towards(self.value(state, action), target, alpha)
