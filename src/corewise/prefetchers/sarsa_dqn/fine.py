"""A value for each action: from the paper's network (section 3.2), or from tables in its place."""

from corewise.jit import Floats, component, interface
from corewise.learning.hashing import hash_into, mix
from corewise.learning.q_network import Anchor, QNetwork
from corewise.learning.tile_coding import TileCoding
from corewise.prefetchers.parts.history import folded
from corewise.prefetchers.sarsa_dqn.decisions import (
    ACTIONS,
    BRANCH_BITS,
    CODES,
    DATA,
    LINKS,
    NOTHING,
    Decisions,
)

INPUTS = HIDDEN = 128
INITIAL_DEVIATIONS = (0.15, 0.125, 0.01)
UPDATES_BETWEEN_PULLS = 256
CODE_WEIGHT = 1.0


@interface
class FineValues:
    """Each kind also has the arrays `values`, which `evaluate` fills, and `errors`, which `update` reads."""

    def evaluate(self, decisions: Decisions, slot: int) -> None:
        raise NotImplementedError

    def update(self) -> None:
        raise NotImplementedError


@component
class NetworkValues(FineValues):
    learned = ("network", "first_anchor.weights", "second_anchor.weights", "updates")

    network: QNetwork
    values: Floats
    errors: Floats
    rate: float
    first_anchor: Anchor
    second_anchor: Anchor
    updates: int

    def __init__(self, rate: float, pull: float, penalty: float, seed: int) -> None:
        self.network = network = QNetwork(INPUTS, HIDDEN, ACTIONS, INITIAL_DEVIATIONS, seed)
        # Until it has learned better, it expects every prefetch to go unused.
        network.last.biases.values[:NOTHING] = -penalty
        self.values, self.errors, self.rate = network.values, network.errors, rate
        self.first_anchor, self.second_anchor = (
            Anchor(layer, pull) for layer in (network.first, network.second)
        )

    def evaluate(self, decisions: Decisions, slot: int) -> None:
        inputs, ip, delta = self.network.inputs, decisions.ips[slot], mix(2, decisions.deltas[slot])
        inputs.clear()
        at = _one_hot(inputs, 0, ip >> 8 & 15, 16)
        at = _one_hot(inputs, at, ip >> 12 & 15, 16)
        at = _one_hot(inputs, at, ip >> 16 & 15, 16)
        at = _one_hot(inputs, at, delta & 15, 16)
        at = _one_hot(inputs, at, delta >> 4 & 7, 8)
        at = _one_hot(inputs, at, hash_into(decisions.earlier_deltas[slot], 8), 8)
        at = _one_hot(inputs, at, hash_into(decisions.global_deltas[slot], 12), 12)
        at = _one_hot(inputs, at, decisions.previous_ips[slot] >> 8 & 7, 8)
        at = _one_hot(inputs, at, decisions.page_offsets[slot] >> 3, 8)
        at = _one_hot(inputs, at, decisions.page_offsets[slot] & 3, 4)
        # The paper's network has no room for five more attributes, so they share these inputs.
        for code in range(CODES):
            if decisions.codes[slot * CODES + code]:
                inputs[mix(code, decisions.codes[slot * CODES + code]) % at] += CODE_WEIGHT
        for bit in range(BRANCH_BITS):
            inputs[at + bit] = 0.5 * (decisions.branches[slot] >> bit & 1)
        for rank in range(LINKS):
            inputs[at + BRANCH_BITS + rank] = decisions.link_scores[slot * LINKS + rank]
        self.network.evaluate()

    def update(self) -> None:
        self.network.update(min(self.rate, self.network.stable_rate()))
        self.updates += 1
        if self.updates % UPDATES_BETWEEN_PULLS == 0:
            self.first_anchor.pull()
            self.second_anchor.pull()


def _one_hot(inputs: Floats, at: int, hot: int, width: int) -> int:
    inputs[at + hot] = 1.0
    return at + width


@component
class TableValues(FineValues):
    """The ablation: as many table cells as the network has weights."""

    learned = ("tables",)

    tables: TileCoding
    values: Floats
    errors: Floats
    rate: float

    def __init__(self, rate: float, penalty: float) -> None:
        self.tables = TileCoding(3, HIDDEN, ACTIONS)
        self.tables.cells.values.reshape(-1, ACTIONS)[:, :NOTHING] = -penalty
        self.values, self.errors, self.rate = self.tables.values, Floats(ACTIONS), rate

    def evaluate(self, decisions: Decisions, slot: int) -> None:
        ip = mix(1, decisions.ips[slot])
        self.tables.select(0, folded(ip, decisions.codes[slot * CODES + DATA]))
        self.tables.select(1, mix(ip, decisions.deltas[slot]))
        self.tables.select(2, mix(ip, decisions.branches[slot] & 15))
        self.tables.evaluate()

    def update(self) -> None:
        self.tables.update(self.errors, self.rate)
