"""Example 6.6 of Sutton and Barto: the cliff runs between the start and the goal, along row 0."""

import pytest

from corewise.jit import compiled, component
from corewise.learning.exploration import EpsilonGreedy
from corewise.learning.hashing import Random
from corewise.learning.q_table import QTable
from corewise.learning.temporal_difference import TemporalDifference

ROWS, COLUMNS, START, GOAL = 4, 12, 0, 11
MOVES = ((1, 0), (-1, 0), (0, 1), (0, -1))


def step(state: int, action: int) -> tuple[int, float]:
    row = max(0, min(ROWS - 1, state // COLUMNS + MOVES[action][0]))
    state = row * COLUMNS + max(0, min(COLUMNS - 1, state % COLUMNS + MOVES[action][1]))
    return (START, -100.0) if START < state < GOAL else (state, -1.0)


@component
class Walker:
    table: QTable
    exploration: EpsilonGreedy
    difference: TemporalDifference

    def __init__(self, rule, seed):
        self.table, self.difference = QTable(ROWS * COLUMNS, len(MOVES)), TemporalDifference(rule, gamma=1.0)
        self.exploration = EpsilonGreedy(Random(seed), 0.1)

    def act(self, state: int) -> int:
        return self.exploration.choose(self.table.best_action(state), len(MOVES))

    def mean_return(self, episodes: int, alpha: float) -> float:
        table, total = self.table, 0.0
        for _ in range(episodes):
            state, action = START, self.act(START)
            while state != GOAL:
                following, reward = step(state, action)
                taken = self.act(following)
                best = table.value(following, table.best_action(following))
                table.update(
                    state, action, self.difference.target(reward, table.value(following, taken), best), alpha
                )
                state, action, total = following, taken, total + reward
        return total / episodes


def trained(rule, seed):
    walker, path = Walker(rule, seed), [START]
    compiled(walker.mean_return)(20_000, 0.02)
    online_return = compiled(walker.mean_return)(5_000, 0.005)
    while path[-1] != GOAL and len(path) < 50:
        path.append(step(path[-1], walker.table.best_action(path[-1]))[0])
    assert path[-1] == GOAL
    rows_above_the_cliff = {state // COLUMNS for state in path if 2 <= state % COLUMNS <= 9}
    return rows_above_the_cliff, online_return, walker.table


@pytest.mark.parametrize("seed", range(3))
def test_q_learning_takes_the_edge_and_sarsa_the_safe_path(seed):
    edge, risky_return, table = trained("q-learning", seed)
    safe, safe_return, _ = trained("sarsa", seed)
    assert edge == {1}
    assert table.value(START, table.best_action(START)) == pytest.approx(-13, abs=0.01)
    assert min(safe) >= 2
    assert safe_return > risky_return + 15
