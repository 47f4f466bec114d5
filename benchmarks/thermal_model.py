"""Run corewise beside HotSpot on the same files: how far apart they are, and their CPU seconds.

A case is a folder of chip.flp, chip.ptrace, chip.config and perhaps chip.init. HotSpot's solver time is
that of its transient run less that of its steady run, which reads the same files. Ours covers building
the model and stepping it, from powers in memory.
"""

import argparse
import time
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

import numpy as np
from processes import COREWISE, cost_of

from corewise.report.table import print_table
from corewise.thermal.config import read_config
from corewise.thermal.floorplan import Floorplan, read_floorplan
from corewise.thermal.model import ThermalModel
from corewise.thermal.power_trace import PowerTrace

REPEATS = 5


def write_long_case(folder: Path, rows: int, options: str = "") -> Path:
    """Sixteen cores at 1 ms, whose powers wander about levels that change every 100 rows."""
    folder.mkdir()
    floorplan, generator = Floorplan.mesh(4, 4), np.random.default_rng(0)
    lines = (f"{b.name} {b.width_m:f} {b.height_m:f} {b.left_m:f} {b.bottom_m:f}\n" for b in floorplan.blocks)
    (folder / "chip.flp").write_text("".join(lines))
    (folder / "chip.config").write_text("-sampling_intvl 0.001\n" + options)
    levels = generator.uniform(0.5, 12, (rows // 100 + 1, 16)).repeat(100, axis=0)[:rows]
    watts, header = levels * generator.uniform(0.9, 1.1, levels.shape), "\t".join(floorplan.names)
    np.savetxt(folder / "chip.ptrace", watts, "%.3f", "\t", header=header, comments="")
    return folder


def solver_seconds(case: Path) -> float:
    floorplan, config = read_floorplan(case / "chip.flp"), read_config(case / "chip.config")
    watts, seconds = np.concatenate(list(PowerTrace(case / "chip.ptrace", floorplan))), []
    for _ in range(REPEATS):
        start = time.thread_time()
        ThermalModel(floorplan, config).advance(watts)
        seconds.append(time.thread_time() - start)
    return median(seconds)


def measure(hotspot: Path, case: Path, scratch: Path) -> tuple[float, list[str]]:
    files = ["-f", case / "chip.flp", "-p", case / "chip.ptrace", "-c", case / "chip.config"]
    init = [case / "chip.init"] * (case / "chip.init").exists()
    steady_s, _ = cost_of(hotspot, *files, "-steady_file", scratch / "their.steady")
    their_s, _ = cost_of(hotspot, *files, *["-init_file"] * len(init), *init, "-o", scratch / "their.ttrace")
    ours = [*COREWISE, "thermal", "solve", *files, *["--init"] * len(init), *init]
    ours += ["--steady", scratch / "our.steady", "-o", scratch / "our.ttrace"]
    our_s, solver_s = median(cost_of(*ours).cpu_seconds for _ in range(3)), solver_seconds(case)
    steady, transient = (
        abs(np.loadtxt(scratch / f"our.{kind}", **how) - np.loadtxt(scratch / f"their.{kind}", **how))
        for kind, how in [("steady", {"usecols": 1}), ("ttrace", {"skiprows": 1})]
    )
    ratio = (their_s - steady_s) / solver_s
    apart = [f"{kelvin:.2f}" for kelvin in (steady.max(), transient.max(), np.percentile(transient, 99.9))]
    times = [
        f"{their_s:.2f}",
        f"{solver_s * 1e3:.2f}",
        f"{ratio:,.0f}x",
        f"{our_s:.2f}",
        f"{their_s / our_s:.1f}x",
    ]
    return ratio, [case.name, f"{len(transient):,}", *apart, *times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hotspot", type=Path, help="HotSpot's program")
    parser.add_argument("cases", type=Path, nargs="*")
    parser.add_argument("--long", type=int, metavar="ROWS", help="add a generated case of 16 cores")
    parser.add_argument("--long-grid", type=int, metavar="ROWS", help="add the same on a 32x32 grid")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        cases, scratch = arguments.cases, Path(folder)
        if arguments.long:
            cases.append(write_long_case(scratch / "long", arguments.long))
        if arguments.long_grid:
            grid = "-model_type grid\n-grid_rows 32\n-grid_cols 32\n"
            cases.append(write_long_case(scratch / "long-grid", arguments.long_grid, grid))
        for model in "block", "grid":
            chosen = [case for case in cases if read_config(case / "chip.config").model_type == model]
            if chosen:
                ratios, rows = zip(
                    *(measure(arguments.hotspot, case, scratch) for case in chosen), strict=True
                )
                heading = [model, "rows", "steady K", "worst K", "99.9% K", "HotSpot s", "solver ms", ""]
                print_table([*heading, "process s", ""], [rows])
                print(f"The {model} solver's geometric mean is {geometric_mean(ratios):,.0f}x.\n")


if __name__ == "__main__":
    main()
