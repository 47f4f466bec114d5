"""A chip's temperatures from its power: steady or over time, by blocks or on a grid, with leakage."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from corewise.errors import InputError
from corewise.thermal.block_solver import BlockSolver
from corewise.thermal.config import Config
from corewise.thermal.floorplan import Floorplan, Values
from corewise.thermal.grid.solver import GridSolver
from corewise.thermal.network import node_names
from corewise.thermal.package import HIGHEST_KELVIN, LOWEST_KELVIN
from corewise.thermal.temperature_files import read_nodes

# HotSpot's leakage: this much at this temperature, growing exponentially.
LEAKAGE_WATTS_PER_M2, LEAKAGE_AT_KELVIN, LEAKAGE_GROWTH_PER_KELVIN = 1.5e4, 383.15, 0.036
SETTLED_KELVIN, MOST_ITERATIONS = 1e-3, 500


class OverheatedError(InputError):
    """The temperatures pass the model's limit, or leakage runs away."""


@dataclass(frozen=True)
class Temperatures:
    blocks_kelvin: Values
    """The die's blocks, in the floorplan's order."""
    nodes_kelvin: Values
    """Every node, in the order of `node_names`."""
    cells_kelvin: Values | None
    """In grid mode, [layer, row, column] with row 0 at the top."""


class ThermalModel:
    """Powers are in watts, in the floorplan's order. The chip starts from `init_file`, or at `init_temp`."""

    def __init__(self, floorplan: Floorplan, config: Config) -> None:
        self.floorplan, self.config = floorplan, config
        self._solver = (GridSolver if config.model_type == "grid" else BlockSolver)(floorplan, config)
        self._nodes = len(node_names(floorplan))
        self._state = self._solver.state_of(np.full(self._nodes, config.init_temp))
        if config.init_file:
            self.start_at(read_nodes(config.init_file, floorplan))

    @property
    def now(self) -> Temperatures:
        return self._temperatures(self._state)

    def start_at(self, nodes_kelvin: ArrayLike) -> None:
        """Set every node. With `dtm_used`, the rises shrink until no block passes `thermal_threshold`."""
        kelvin, config = np.array(nodes_kelvin, float), self.config
        if (
            kelvin.shape != (self._nodes,)
            or not ((kelvin >= LOWEST_KELVIN) & (kelvin <= HIGHEST_KELVIN)).all()
        ):
            raise InputError(f"expected {self._nodes} temperatures in Kelvin, one for each node")
        hottest = kelvin[: len(self.floorplan)].max()
        if config.dtm_used and hottest > config.thermal_threshold > config.ambient:
            share = (config.thermal_threshold - config.ambient) / (hottest - config.ambient)
            kelvin = config.ambient + share * (kelvin - config.ambient)
        self._state = self._solver.state_of(kelvin)

    def steady(self, watts: ArrayLike) -> Temperatures:
        """Where a constant power leads. It does not change `now`."""

        def settle(total_watts: Values) -> tuple[Values, Values]:
            state = self._solver.steady(total_watts)
            return state, self._solver.nodes_kelvin(state)[: len(self.floorplan)]

        return self._temperatures(self._with_leakage(settle, self._checked(watts, dimensions=1))[0])

    def advance(self, watts: ArrayLike) -> Values:
        """Hold each row of `watts` for `sampling_intvl`. Gives the blocks' Kelvin at the end of each."""
        self._state, kelvin = self._with_leakage(
            lambda total_watts: self._solver.advance(self._state, total_watts),
            self._checked(watts, dimensions=2),
        )
        return kelvin

    def _with_leakage(
        self, solve: Callable[[Values], tuple[Values, Values]], watts: Values
    ) -> tuple[Values, Values]:
        """Solve again with the leakage of the last solution's temperatures, until they agree."""
        state, kelvin = solve(watts)
        if not kelvin.max(initial=0) <= HIGHEST_KELVIN:
            raise OverheatedError(f"the chip would pass {HIGHEST_KELVIN:g} K; is the power in watts?")
        if not self.config.leakage_used:
            return state, kelvin
        for _ in range(MOST_ITERATIONS):
            growth = np.exp(LEAKAGE_GROWTH_PER_KELVIN * (kelvin - LEAKAGE_AT_KELVIN))
            earlier, (state, kelvin) = (
                kelvin,
                solve(watts + LEAKAGE_WATTS_PER_M2 * self.floorplan.areas_m2 * growth),
            )
            if abs(kelvin - earlier).max(initial=0) < SETTLED_KELVIN:
                return state, kelvin
            if not kelvin.max() <= HIGHEST_KELVIN:
                break
        raise OverheatedError("thermal runaway: leakage heats the chip faster than the package cools it")

    def _checked(self, watts: ArrayLike, dimensions: int) -> Values:
        values, blocks = np.asarray(watts, float), len(self.floorplan)
        if values.ndim != dimensions or values.shape[-1] != blocks:
            wanted = f"({blocks},)" if dimensions == 1 else f"(rows, {blocks})"
            raise InputError(f"expected powers of shape {wanted}, not {values.shape}")
        if not 0 <= values.min(initial=0) <= values.max(initial=0) < np.inf:
            raise InputError("powers must be finite and not negative")
        return values

    def _temperatures(self, state: Values) -> Temperatures:
        nodes = self._solver.nodes_kelvin(state).copy()
        return Temperatures(nodes[: len(self.floorplan)], nodes, self._solver.cells_kelvin(state))
