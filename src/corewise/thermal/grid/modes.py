"""The few patterns of a grid that its blocks can excite, for stepping a long trace as the block model does.

They span the grid's responses to each block's power, and to the state that it starts in, at rates from steady
to faster than the interval: a rational Krylov space. The modes are those of G^-1 C within that space.
"""

import math
from collections.abc import Callable

import numpy as np

from corewise.thermal.floorplan import Values
from corewise.thermal.grid.network import GridNetwork
from corewise.thermal.grid.resolvent import Resolvent
from corewise.thermal.modes import Modes

RATE_RATIO, FASTEST_PER_INTERVAL = 3, 30
# A response of which less than this share is new adds nothing.
NEW_SHARE = 5e-7
# The starting state can be far rougher than anything that power makes, so it gets more responses.
STATE_RESPONSES = 3


def response_rates_per_s(network: GridNetwork, interval_s: float) -> Values:
    slowest = network.sink_rate_per_s
    fastest = max(min(FASTEST_PER_INTERVAL / interval_s, network.fastest_rate_per_s), slowest)
    return np.append(
        0, np.geomspace(slowest, fastest, 1 + math.ceil(math.log(fastest / slowest, RATE_RATIO)))
    )


def grid_modes(
    network: GridNetwork, rates_per_s: Values, heats: Values, state: Values, read: Callable[[Values], Values]
) -> Modes:
    """`heats` has a row for a watt in each block, and `read` gives the blocks' rises in a state."""
    # Scaled by the root of the capacities, the modes are orthogonal.
    capacities, root = network.joules_per_kelvin, np.sqrt(network.joules_per_kelvin)
    basis = _extended(np.empty((0, len(state))), root * state[None])
    for rate_per_s in rates_per_s:
        solve, response = Resolvent(network, rate_per_s), state
        responses = [response := solve(capacities * response) for _ in range(STATE_RESPONSES)]
        basis = _extended(basis, root * np.array([*responses, *map(solve, heats)]))
    settle = Resolvent(network, 0)
    times_s, turn = np.linalg.eigh(np.array([root * settle(root * each) for each in basis]) @ basis.T)
    shapes = turn.T @ basis
    shapes /= root
    settled = np.array([capacities * settle(heat) for heat in heats]) @ shapes.T
    return Modes(1 / times_s, shapes.T, settled / times_s, np.array([*map(read, shapes)]).T)


def _extended(basis: Values, rows: Values) -> Values:
    """Orthonormal rows, with what is new in `rows` added. A second pass removes the first's rounding."""
    rows = rows[rows.any(axis=1)]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    for least in NEW_SHARE, 0.5:
        rows -= (rows @ basis.T) @ basis
        squares, turn = np.linalg.eigh(rows @ rows.T)
        new = squares > least**2
        rows = (turn[:, new] / np.sqrt(squares[new])).T @ rows
    return np.concatenate([basis, rows])
