"""Runs of prefetchers, and their means, as flat rows."""

from corewise.machine.measurement import Result
from corewise.report.prefetching.summary import (
    MIX_SCORES,
    RATES,
    SPEEDUP,
    Cell,
    Summary,
    fates_of,
    storage_bytes_of,
)
from corewise.report.prefetching.sweeps import setup_of, swept_settings
from corewise.report.spreadsheet import Row

_MIX_SCORES = "weighted_speedup", "harmonic_speedup"


def results_rows(runs: list[Result]) -> list[Row]:
    """Each run's figures, then the settings that differ between runs."""
    swept = swept_settings(runs)
    return [_row(run) | swept[setup_of(run)] for run in runs]


def summary_rows(summary: Summary) -> list[Row]:
    """The means over seeds: of each group of traces, and then of each trace or program."""
    swept = swept_settings(summary.runs)

    def row(kind: str, name: str, cell: Cell) -> Row:
        return {
            **{
                "kind": kind,
                "name": name,
                "prefetcher": cell[0]["prefetcher"],
                "machine": cell[0]["machine"],
            },
            **{"runs": len(cell), "speedup": SPEEDUP.value(cell), "speedup_margin": SPEEDUP.margin(cell)},
            "relative_traffic": summary.relative_traffic(cell),
            **{
                key: mean
                for key, column in zip(_MIX_SCORES, MIX_SCORES, strict=True)
                if (mean := column.value(cell))
            },
            **swept[setup_of(cell[0])],
        }

    means = [
        row("group", group or "all traces", cell)
        for machine in summary.machines
        for group in summary.group_names
        for name in summary.prefetchers
        if (cell := summary.on_machine(name, machine, group))
    ]
    cells = [
        cell
        for trace in summary.traces
        for name in summary.prefetchers
        if (cell := summary.whole([trace], name))
    ]
    return means + [row(_kind(cell[0]), cell[0]["trace"], cell) for cell in cells]


def _row(run: Result) -> Row:
    return {
        **{key: run[key] for key in ("trace", "prefetcher", "machine", "program", "weight") if key in run},
        "groups": "; ".join(run["groups"]),
        **{key: run[key] for key in ("seed", "warmup", "instructions", "cycles", "ipc")},
        **{key: run.get(key) for key in ("speedup", "relative_traffic")},
        **{key: run[key] for key in _MIX_SCORES if key in run},
        **{
            f"core{number}_{key}": core[key]
            for number, core in enumerate(run.get("cores", ()))
            for key in ("ipc", "alone_ipc", "instructions")
        },
        **{f"{level}_mpki": cache["mpki"] for level, cache in run["caches"].items()},
        **{f"dram_{key}": run["dram"][key] for key in ("reads", "writes")},
        "first_touches": run.get("first_touches"),
        **{rate.title: rate.of_run(run) for rate in RATES},
        "storage_bytes": storage_bytes_of(run),
        **{f"{part}_nj_per_instruction": nj for part, nj in run["energy"].items()},
        **run["outcomes"],
        **fates_of([run]),
    }


def _kind(run: Result) -> str:
    return "program" if "simpoints" in run else "mix" if "cores" in run else "trace"
