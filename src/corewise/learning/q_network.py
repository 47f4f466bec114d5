"""A Q-network with two hidden ReLU layers, trained by SGD on the squared error."""

import numpy as np

from corewise.jit import Floats, Int32s, component


@component
class Layer:
    """The weights have a row an input, so the many inputs that are zero cost nothing."""

    learned = ("weights", "biases")

    weights: Floats
    biases: Floats
    outputs: Floats
    errors: Floats
    active: Int32s
    active_count: int

    def __init__(self, inputs: int, outputs: int, deviation: float, generator: np.random.Generator) -> None:
        self.weights = Floats(inputs * outputs)
        self.weights.values[:] = generator.normal(0, deviation, inputs * outputs)
        self.biases, self.outputs, self.errors = Floats(outputs), Floats(outputs), Floats(outputs)
        self.active = Int32s(inputs)

    def forward(self, inputs: Floats) -> None:
        count, width = 0, len(self.outputs)
        for index in range(len(inputs)):
            self.active[count] = index
            count += inputs[index] != 0
        self.active_count = count
        self.outputs.clear()
        self.outputs.add_scaled(0, self.biases, 0, width, 1.0)
        for position in range(count):
            index = self.active[position]
            self.outputs.add_scaled(0, self.weights, index * width, width, inputs[index])

    def rectify(self) -> None:
        for index in range(len(self.outputs)):
            self.outputs[index] = max(self.outputs[index], 0.0)

    def pass_errors_to(self, previous: Layer) -> None:
        """Back-propagate through the ReLU of `previous`, which passes nothing where it was off."""
        width = len(self.outputs)
        previous.errors.clear()
        for position in range(self.active_count):
            index = self.active[position]
            previous.errors[index] = self.weights.dot(index * width, self.errors, 0, width)

    def step(self, inputs: Floats, rate: float) -> None:
        width = len(self.outputs)
        for position in range(self.active_count):
            index = self.active[position]
            self.weights.add_scaled(index * width, self.errors, 0, width, rate * inputs[index])
        self.biases.add_scaled(0, self.errors, 0, width, rate)

    def squared_norm(self) -> float:
        return self.outputs.dot(0, self.outputs, 0, len(self.outputs))


@component
class QNetwork:
    """Fill `inputs` and `evaluate` to get `values`. Then fill `errors`, target less value, and `update`."""

    learned = ("first", "second", "last")

    inputs: Floats
    first: Layer
    second: Layer
    last: Layer
    values: Floats
    errors: Floats

    def __init__(
        self, inputs: int, hidden: int, actions: int, deviations: tuple[float, float, float], seed: int
    ) -> None:
        generator = np.random.default_rng(seed)
        self.inputs = Floats(inputs)
        self.first = Layer(inputs, hidden, deviations[0], generator)
        self.second = Layer(hidden, hidden, deviations[1], generator)
        self.last = Layer(hidden, actions, deviations[2], generator)
        self.values, self.errors = self.last.outputs, self.last.errors

    def evaluate(self) -> None:
        self.first.forward(self.inputs)
        self.first.rectify()
        self.second.forward(self.first.outputs)
        self.second.rectify()
        self.last.forward(self.second.outputs)

    def stable_rate(self) -> float:
        """The normalised rate: a larger step could overshoot the target, and diverge."""
        return 1 / (1 + self.first.squared_norm() + self.second.squared_norm())

    def update(self, rate: float) -> None:
        self.last.pass_errors_to(self.second)
        self.second.pass_errors_to(self.first)
        self.last.step(self.second.outputs, rate)
        self.second.step(self.first.outputs, rate)
        self.first.step(self.inputs, rate)


@component
class Anchor:
    """A layer's initial weights. Pulling the layer back towards them keeps its ReLUs from dying."""

    layer: Layer
    fraction: float
    weights: Floats

    def __init__(self, layer: Layer, fraction: float) -> None:
        self.layer, self.fraction = layer, fraction
        self.weights = Floats.over(layer.weights.values.copy()) if fraction else Floats(0)

    def pull(self) -> None:
        weights, biases, fraction = self.layer.weights, self.layer.biases, self.fraction
        for index in range(len(self.weights)):
            weights[index] += fraction * (self.weights[index] - weights[index])
        for index in range(len(biases)):
            biases[index] *= 1 - fraction
