import re
from pathlib import Path
from typing import Annotated, Any

import typer

from corewise.cli.options import AsJson
from corewise.cli.output import note, print_json
from corewise.errors import InputError
from corewise.files import written_whole
lazy from corewise.report.table import print_table
lazy from corewise.report.thermal.heat_map import FORMATS, heat_map_image
lazy from corewise.thermal.config import read_config
lazy from corewise.thermal.floorplan import Floorplan, read_floorplan
lazy from corewise.thermal.package import ZERO_CELSIUS_KELVIN
lazy from corewise.thermal.solving import Solution, check_outputs, solve_trace


def _file(*names: str, help: str, metavar: str = "FILE") -> Any:
    return typer.Option(*names, metavar=metavar, help=help)


def solve(
    flp: Annotated[Path, _file("-f", "--floorplan", metavar="FLP", help="The blocks of the die.")],
    ptrace: Annotated[Path, _file("-p", "--power", metavar="PTRACE", help="Watts, a row an interval.")],
    config_file: Annotated[
        Path | None, _file("-c", "--config", metavar="CONFIG", help="HotSpot's options. [default: its own]")
    ] = None,
    init: Annotated[Path | None, _file("--init", help="Start from this steady file.")] = None,
    ttrace: Annotated[
        Path | None, _file("-o", "--output", metavar="TTRACE", help="Write the temperatures over time.")
    ] = None,
    steady: Annotated[
        Path | None, _file("--steady", help="Write the steady state of the mean power.")
    ] = None,
    plot: Annotated[Path | None, _file("--plot", help="Draw the steady state: .png, .svg or .pdf.")] = None,
    grid: Annotated[
        str | None, typer.Option(metavar="COLUMNSxROWS", help="Use the grid model, as in 64x64.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE,...", help="Override any option of CONFIG."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Solve a chip's temperatures, on HotSpot's files."""
    config = read_config(config_file, **_overrides(settings or [], grid, init_file=init, steady_file=steady))
    check_outputs(config, outputs=[ttrace, plot], inputs=[flp, ptrace, config_file])
    if plot and plot.suffix[1:].lower() not in FORMATS:
        raise InputError(f"{plot}: the plot's name must end in .{', .'.join(FORMATS)}")
    floorplan = read_floorplan(flp)
    solution = solve_trace(floorplan, config, ptrace, ttrace)
    if config.model_type == "block" and (misses := list(floorplan.near_misses())):
        note(misses[0] + f" (and {len(misses) - 1} more like it)" * (len(misses) > 1))
    if plot:
        _draw(plot, floorplan, solution)
    _print(floorplan, solution, as_json)


def _overrides(settings: list[str], grid: str | None, **files: Path | None) -> dict[str, str]:
    pairs = [(key, str(path)) for key, path in files.items() if path]
    # Only a comma before another key parts two settings, so a file's name may hold one.
    for setting in (part for typed in settings for part in re.split(r",(?=[-\w ]+=)", typed)):
        key, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting}: expected KEY=VALUE")
        pairs.append((key.strip("- ").lower(), value.strip()))
    if grid is not None:
        size = re.fullmatch(r"(\d+)(?:x(\d+))?", grid.lower())
        if not size:
            raise InputError(f"--grid {grid}: expected COLUMNSxROWS, as in 64x64")
        pairs += [("model_type", "grid"), ("grid_cols", size[1]), ("grid_rows", size[2] or size[1])]
    overrides: dict[str, str] = {}
    for key, value in pairs:
        if overrides.setdefault(key, value) != value:
            raise InputError(f"{key} is given twice, as {overrides[key]} and as {value}")
    return overrides


def _draw(path: Path, floorplan: Floorplan, solution: Solution) -> None:
    blocks, cells = solution.steady.blocks_kelvin, solution.steady.cells_kelvin
    die = None if cells is None else cells[0] - ZERO_CELSIUS_KELVIN
    with written_whole(path) as file:
        file.write(heat_map_image(floorplan, blocks - ZERO_CELSIUS_KELVIN, die, path.suffix[1:].lower()))


def _print(floorplan: Floorplan, solution: Solution, as_json: bool) -> None:
    columns = {"mean_w": solution.mean_watts, "steady_c": solution.steady.blocks_kelvin - ZERO_CELSIUS_KELVIN}
    if solution.peak_kelvin is not None:
        columns["peak_c"] = solution.peak_kelvin - ZERO_CELSIUS_KELVIN
    rows = list(zip(floorplan.names, *columns.values(), strict=True))
    if as_json:
        blocks = [dict(zip(["name", *columns], row, strict=True)) for row in rows]
        print_json({"rows": solution.rows, "blocks": blocks})
    else:
        heading = ["block", "mean W", "steady C", "peak C"][: 1 + len(columns)]
        print_table(heading, [[[name, *(f"{value:.2f}" for value in values)] for name, *values in rows]])
