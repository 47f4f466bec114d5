import math

import numpy as np
import pytest

from corewise.jit import Floats, compiled
from corewise.learning.exploration import EpsilonGreedy
from corewise.learning.hashing import Random, mix
from corewise.learning.q_network import Anchor, QNetwork
from corewise.learning.tile_coding import TileCoding


def parameters_of(network):
    layers = network.first, network.second, network.last
    return [array.values for layer in layers for array in (layer.weights, layer.biases)]


def half_squared_error(parameters, inputs, targets):
    for position in range(0, 6, 2):
        inputs = inputs @ parameters[position].reshape(len(inputs), -1) + parameters[position + 1]
        inputs = np.maximum(inputs, 0) if position < 4 else inputs
    return ((targets - inputs) ** 2).sum() / 2


def test_the_step_is_the_gradient_by_finite_differences():
    network, generator = QNetwork(7, 19, 5, (0.5, 0.4, 0.3), seed=1), np.random.default_rng(2)
    inputs, targets = generator.normal(size=7) * [1, 0, 1, 1, 0, 1, 1], generator.normal(size=5)
    before = [array.astype(float) for array in parameters_of(network)]
    network.inputs.values[:] = inputs
    compiled(network.evaluate)()
    network.errors.values[:] = targets - network.values.values
    compiled(network.update)(1.0)
    for array, after in zip(before, parameters_of(network), strict=True):
        slopes = np.zeros(len(array))
        for index in range(len(array)):
            for sign in 1, -1:
                array[index] += sign * 1e-6
                slopes[index] += sign * half_squared_error(before, inputs, targets) / 2e-6
                array[index] -= sign * 1e-6
        assert np.abs(slopes).max() > 0.01
        assert after - array == pytest.approx(-slopes, abs=1e-4)


def test_the_network_learns_xor():
    network, errors = QNetwork(2, 16, 1, (0.8, 0.4, 0.1), seed=0), []
    for step in range(4000):
        first, second = step & 1, step >> 1 & 1
        network.inputs.values[:] = first, second
        compiled(network.evaluate)()
        errors.append((first ^ second) - network.values[0])
        network.errors[0] = errors[-1]
        compiled(network.update)(min(0.05, network.stable_rate()))
    assert np.abs(errors[-4:]).max() < 0.01


def test_an_anchor_pulls_part_of_the_way_back():
    layer = QNetwork(3, 4, 1, (1, 1, 1), seed=0).first
    anchor, initial = Anchor(layer, 0.25), layer.weights.values.copy()
    layer.weights.values[:] += 1
    compiled(anchor.pull)()
    assert layer.weights.values == pytest.approx(initial + 0.75, abs=1e-6)


def test_tile_coding_generalises_in_proportion_to_the_tiles_shared():
    tiles = TileCoding(tilings=10, rows=4096, actions=2)

    def values_at(coordinate):
        for tiling in range(10):
            tiles.select(tiling, mix(1, tiles.coarsen(coordinate, tiling)))
        tiles.evaluate()
        return list(tiles.values.values)

    values_at(50)
    tiles.update(Floats.over(np.array([1, 0], np.float32)), alpha=1.0)
    for distance in range(-12, 13):
        assert values_at(50 + distance) == pytest.approx([max(1 - abs(distance) / 10, 0), 0], abs=1e-6)


@pytest.mark.parametrize(
    ("schedule", "halfway", "long_after"),
    [("constant", 0.5, 0.5), ("linear", 0.3, 0.1), ("exponential", 0.1 + 0.4 * math.exp(-0.5), 0.1)],
)
def test_exploration_follows_its_schedule(schedule, halfway, long_after):
    exploration = EpsilonGreedy(Random(0), 0.5, 0.1, schedule, decisions=100)
    for _ in range(50):
        exploration.explores()
    assert exploration.epsilon() == pytest.approx(halfway)
    choices = [exploration.choose(best_action=2, actions=4) for _ in range(22_000)][2000:]
    shares = np.bincount(choices) / len(choices)
    assert shares == pytest.approx(np.array([0, 0, 1 - long_after, 0]) + long_after / 4, abs=0.01)
