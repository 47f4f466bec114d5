"""HotSpot's whole job: from a power trace to files of temperatures."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from corewise.errors import InputError
from corewise.files import written_whole
from corewise.thermal.config import Config
from corewise.thermal.floorplan import Floorplan, Values
from corewise.thermal.model import OverheatedError, Temperatures, ThermalModel
from corewise.thermal.power_trace import PowerTrace
from corewise.thermal.temperature_files import cells_text, nodes_text, read_nodes, rows_text


@dataclass(frozen=True)
class Solution:
    rows: int
    mean_watts: Values
    steady: Temperatures
    """Under the mean power."""
    peak_kelvin: Values | None
    """Each block's highest temperature, if the transient was solved."""


def solve_trace(floorplan: Floorplan, config: Config, ptrace: Path, ttrace: Path | None = None) -> Solution:
    """Write `ttrace` and the files that `config` names: all of them, or after an error none."""
    if config.model_type != "grid" and (config.grid_steady_file or config.grid_transient_file):
        raise InputError("grid_steady_file and grid_transient_file need model_type grid")
    model, trace = ThermalModel(floorplan, config), PowerTrace(ptrace, floorplan)
    if config.init_file:
        model.start_at(read_nodes(config.init_file, floorplan))
    try:
        with ExitStack() as outputs:
            return _solve(model, trace, ttrace, outputs)
    except OverheatedError as error:
        raise OverheatedError(f"{ptrace}: {error}") from None


def _solve(model: ThermalModel, trace: PowerTrace, ttrace: Path | None, outputs: ExitStack) -> Solution:
    config = model.config
    transient_file, grid_transient_file, steady_file, grid_steady_file = (
        outputs.enter_context(written_whole(path)) if path else None
        for path in (ttrace, config.grid_transient_file, config.steady_file, config.grid_steady_file)
    )
    if transient_file:
        transient_file.write(("\t".join(trace.names) + "\n").encode())
    rows, total_watts, peak_kelvin = 0, np.zeros(len(trace.names)), np.zeros(len(trace.names))
    for batch in trace:
        total_watts += batch.sum(axis=0)
        for watts in batch[:, None] if grid_transient_file else [batch]:
            if transient_file or grid_transient_file:
                kelvin = model.advance(watts)
                peak_kelvin = np.maximum(peak_kelvin, kelvin.max(axis=0))
            if transient_file:
                transient_file.write(rows_text(kelvin.take(trace.blocks, axis=1)))
            if grid_transient_file and (cells := model.now.cells_kelvin) is not None:
                # HotSpot labels the end of an interval with the time of its start.
                grid_transient_file.write(b"t = %f\n" % (rows * config.sampling_intvl) + cells_text(cells))
            rows += len(watts)
    steady = model.steady(total_watts / rows)
    if steady_file:
        steady_file.write(nodes_text(model.floorplan, steady.nodes_kelvin))
    if grid_steady_file and steady.cells_kelvin is not None:
        grid_steady_file.write(cells_text(steady.cells_kelvin))
    return Solution(rows, total_watts / rows, steady, peak_kelvin if peak_kelvin.any() else None)
