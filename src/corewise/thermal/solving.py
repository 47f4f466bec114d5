"""HotSpot's whole job: from a power trace to files of temperatures."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from corewise.errors import InputError
from corewise.files import check_destination, written_whole
from corewise.thermal.config import Config
from corewise.thermal.floorplan import Floorplan, Values
from corewise.thermal.model import OverheatedError, Temperatures, ThermalModel
from corewise.thermal.power_trace import PowerTrace
from corewise.thermal.temperature_files import cells_text, nodes_text, rows_text

INPUT_KINDS = {".flp": "a floorplan", ".ptrace": "a power trace", ".config": "a configuration"}


@dataclass(frozen=True)
class Solution:
    rows: int
    mean_watts: Values
    steady: Temperatures
    """Under the mean power."""
    peak_kelvin: Values | None
    """Each block's highest temperature, if the transient was solved."""


def solve_trace(
    floorplan: Floorplan, config: Config, ptrace: str | Path, ttrace: str | Path | None = None
) -> Solution:
    """Write `ttrace` and the files that `config` names: all of them, or after an error none."""
    if config.model_type != "grid" and (config.grid_steady_file or config.grid_transient_file):
        raise InputError("grid_steady_file and grid_transient_file need model_type grid")
    ttrace = Path(ttrace) if ttrace else None
    check_outputs(config, outputs=[ttrace], inputs=[Path(ptrace)])
    trace, model = PowerTrace(ptrace, floorplan), ThermalModel(floorplan, config)
    try:
        with ExitStack() as stack:
            return _solve(model, trace, ttrace, _Outputs(stack, [ttrace, *config.outputs]))
    except OverheatedError as error:
        raise OverheatedError(f"{ptrace}: {error}") from None


def check_outputs(config: Config, outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Refuse an output, of these or of `config`, that would replace another or anyone's input."""
    inputs = [*inputs, config.init_file, config.materials_file]
    taken = {path.resolve(): "is also an input" for path in inputs if path}
    for path in filter(None, [*outputs, *config.outputs]):
        if path == Path("-"):
            raise InputError("-: temperatures are not written to standard output; name a file")
        check_destination(path)
        target = path.resolve()
        if target in taken:
            raise InputError(f"{path}: {taken[target]}")
        if target.exists() and (kind := INPUT_KINDS.get(target.suffix.lower())):
            raise InputError(f"{path}: is {kind}, which temperatures would replace; name another file")
        taken[target] = "is named for two outputs"


class _Outputs:
    """Each write is flushed, so that a full disk shows before any of the files has taken its place."""

    def __init__(self, stack: ExitStack, paths: Iterable[Path | None]) -> None:
        self._files = {path: stack.enter_context(written_whole(path)) for path in paths if path}

    def write(self, path: Path, content: bytes) -> None:
        try:
            self._files[path].write(content)
            self._files[path].flush()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None


def _solve(model: ThermalModel, trace: PowerTrace, ttrace: Path | None, outputs: _Outputs) -> Solution:
    config = model.config
    if ttrace:
        outputs.write(ttrace, ("\t".join(trace.names) + "\n").encode())
    rows, total_watts, peak_kelvin = 0, np.zeros(len(trace.names)), np.zeros(len(trace.names))
    for batch in trace:
        total_watts += batch.sum(axis=0)
        for watts in batch[:, None] if config.grid_transient_file else [batch]:
            if ttrace or config.grid_transient_file:
                kelvin = model.advance(watts)
                peak_kelvin = np.maximum(peak_kelvin, kelvin.max(axis=0))
            if ttrace:
                outputs.write(ttrace, rows_text(kelvin.take(trace.blocks, axis=1)))
            if config.grid_transient_file and (cells := model.now.cells_kelvin) is not None:
                # HotSpot labels the end of an interval with the time of its start.
                heading = b"t = %f\n" % (rows * config.sampling_intvl)
                outputs.write(config.grid_transient_file, heading + cells_text(cells))
            rows += len(watts)
    steady = model.steady(total_watts / rows)
    if config.steady_file:
        outputs.write(config.steady_file, nodes_text(model.floorplan, steady.nodes_kelvin))
    if config.grid_steady_file and steady.cells_kelvin is not None:
        outputs.write(config.grid_steady_file, cells_text(steady.cells_kelvin))
    return Solution(rows, total_watts / rows, steady, peak_kelvin if peak_kelvin.any() else None)
