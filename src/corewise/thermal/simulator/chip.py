"""A chip from one argument: its floorplan, which blocks are cores, and its cooling."""

import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from corewise.errors import InputError
from corewise.thermal.floorplan import Block, Floorplan, read_floorplan
from corewise.thermal.network import Network, check_network
from corewise.thermal.package import ZERO_CELSIUS_KELVIN, Package
from corewise.thermal.simulator.scenario import Scenario

MOST_SIDE = 16
MOST_CORES = MOST_SIDE**2
CORE_M, CACHE_M = 0.003, 0.004
UNCORE_WATTS_PER_M2 = 62_500  # 3 W in the cache of a 4x2 chip.
# HotSpot's example package, with a thicker interface.
_MATERIALS = {"k_chip": 130, "p_chip": 1_630_300, "t_interface": 40e-6}
SPREADER_M, SINK_M = 0.03, 0.06
_CORE_NAME = re.compile(r"(core|cpu|c)[-_.]?\d*", re.IGNORECASE)
_MESH = re.compile(r"(\d{1,9}) ?[x\N{MULTIPLICATION SIGN}*] ?(\d{1,9})", re.IGNORECASE)


class Chip:
    """Every block that is not a core draws a constant power."""

    def __init__(self, scenario: Scenario) -> None:
        self.floorplan = _floorplan(scenario.chip)
        is_core = np.array([bool(_CORE_NAME.fullmatch(name)) for name in self.floorplan.names])
        self.core_blocks, self.cores = np.flatnonzero(is_core), int(is_core.sum())
        if not 1 <= self.cores <= MOST_CORES:
            raise InputError(
                f"{scenario.chip}: has {self.cores} blocks named like core0 or cpu0,"
                f" and a chip needs 1 to {MOST_CORES}"
            )
        self.uncore_watts = UNCORE_WATTS_PER_M2 * self.floorplan.areas_m2 * ~is_core
        self._package = self._package_for(scenario)
        check_network(self.floorplan, self._package)

    @property
    def network(self) -> Network:
        return _network(self.floorplan.blocks, self._package)

    def _package_for(self, scenario: Scenario) -> Package:
        """More cores get a better cooler, and a die too large for the usual one a wider one."""
        side_m = max(self.floorplan.x.extent_m, self.floorplan.y.extent_m)
        cooling = {
            "ambient": scenario.ambient_c + ZERO_CELSIUS_KELVIN,
            "r_convec": scenario.convection_k_per_w or min(0.5, 2.4 / self.cores),
            "s_spreader": max(SPREADER_M, 1.2 * side_m),
            "s_sink": max(SINK_M, 1.25 * side_m),
        }
        return Package.model_validate(_MATERIALS | cooling)


@lru_cache(maxsize=4)
def _network(blocks: tuple[Block, ...], package: Package) -> Network:
    """The cases of a sweep share one, since that of a large chip takes 17 MB and its modes 0.2 s."""
    return Network(Floorplan(blocks), package)


def is_mesh(chip: str) -> bool:
    return bool(_MESH.fullmatch(chip.strip()))


def _floorplan(chip: str) -> Floorplan:
    found = _MESH.fullmatch(chip.strip())
    if not found:
        if not Path(chip).exists():
            raise InputError(f"{chip}: neither a size, such as 4x2, nor a floorplan file")
        return read_floorplan(Path(chip))
    columns, rows = map(int, found.groups())
    if not (1 <= columns <= MOST_SIDE and 1 <= rows <= MOST_SIDE):
        raise InputError(f"{chip}: a chip has 1 to {MOST_SIDE} cores a side")
    mesh = Floorplan.mesh(columns, rows, CORE_M)
    if rows != 2 or columns <= 2:
        return mesh
    # Two long rows lie on either side of a shared cache, as on a desktop processor.
    upper = [replace(block, bottom_m=CORE_M + CACHE_M) for block in mesh.blocks[columns:]]
    return Floorplan([*mesh.blocks[:columns], *upper, Block("L3", columns * CORE_M, CACHE_M, 0, CORE_M)])
