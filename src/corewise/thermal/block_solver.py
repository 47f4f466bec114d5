"""The block model, stepped exactly through its modes."""

from corewise.thermal.config import Config
from corewise.thermal.floorplan import Floorplan, Values
from corewise.thermal.network import Network


class BlockSolver:
    """Its state is the temperature of every node."""

    def __init__(self, floorplan: Floorplan, config: Config) -> None:
        self._network, self._config = Network(floorplan, config), config

    def state_of(self, nodes_kelvin: Values) -> Values:
        return nodes_kelvin

    def nodes_kelvin(self, state: Values) -> Values:
        return state

    def cells_kelvin(self, state: Values) -> None:
        return None

    def steady(self, watts: Values) -> Values:
        return self._network.steady_kelvin(watts)

    def advance(self, state: Values, watts: Values) -> tuple[Values, Values]:
        modes, config = self._network.modes, self._config
        amounts, rises = modes.advance(self._network.amounts(state), watts, config.sampling_intvl)
        return config.ambient + modes.shapes @ amounts, config.ambient + rises
