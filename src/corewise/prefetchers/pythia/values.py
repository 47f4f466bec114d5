"""Pythia's Q-values."""

from corewise.jit import Floats, component
from corewise.learning.hashing import mix
from corewise.learning.q_table import QTable
from corewise.learning.temporal_difference import TemporalDifference
from corewise.prefetchers.parts.pages import DELTA_BITS

BY_IP, BY_IP_AND_DELTA, FEATURES = range(3)
PLANES, PLANE_BITS = 3, 10
IP_BITS = 16
STATE_BITS = IP_BITS + DELTA_BITS


def state_of(ip: int, delta: int) -> int:
    return mix(1, ip) % (1 << IP_BITS) << DELTA_BITS | delta % (1 << DELTA_BITS)


@component
class Vaults:
    """A feature's value is the sum of three hashed planes, each of which learns from its own error."""

    rows: int
    alpha: float
    rule: TemporalDifference
    table: QTable
    sums: Floats

    def __init__(self, rows: int, actions: int, alpha: float, gamma: float) -> None:
        self.rows, self.alpha, self.rule = rows, alpha, TemporalDifference("sarsa", gamma)
        self.table = QTable(FEATURES * PLANES * rows, actions, initial=1 / (1 - gamma))
        self.sums = Floats(actions)

    def best(self, state: int, feature: int) -> tuple[int, float]:
        """One feature's best action, and its value."""
        actions, hashed, best = len(self.sums), self._hash(state, feature), 0
        self.sums.clear()
        for plane in range(PLANES):
            self.sums.add_scaled(
                0, self.table.cells, self._row(hashed, feature, plane) * actions, actions, 1.0
            )
        for action in range(1, actions):
            if self.sums[action] > self.sums[best]:
                best = action
        return best, self.sums[best]

    def learn(self, state: int, action: int, reward: int, next_state: int, next_action: int) -> None:
        for feature in range(FEATURES):
            hashed, next_hashed = self._hash(state, feature), self._hash(next_state, feature)
            for plane in range(PLANES):
                following = self.table.value(self._row(next_hashed, feature, plane), next_action)
                target = self.rule.target(reward, following, following)
                self.table.update(self._row(hashed, feature, plane), action, target, self.alpha)

    def _hash(self, state: int, feature: int) -> int:
        return mix(1 + feature, state >> DELTA_BITS if feature == BY_IP else state)

    def _row(self, hashed: int, feature: int, plane: int) -> int:
        part = hashed >> plane * PLANE_BITS & (1 << PLANE_BITS) - 1
        return (feature * PLANES + plane) * self.rows + (part * self.rows >> PLANE_BITS)
