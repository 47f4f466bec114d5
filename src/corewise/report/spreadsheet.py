"""A row for each run, as CSV."""

import csv
import io
from typing import Any

from corewise.machine.measurement import Result
from corewise.report.summary import RATES, fates_of, storage_bytes_of


def results_csv(runs: list[Result]) -> str:
    return _csv([_row(run) for run in runs])


def thermal_csv(runs: list[Result]) -> str:
    """Each run's figures, then its scenario's settings."""
    return _csv([_flat({**run, **run["settings"]["scenario"]}) for run in runs])


def _csv(rows: list[dict[str, Any]]) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _row(run: Result) -> dict[str, Any]:
    return {
        **{key: _as_text(run[key]) for key in ("trace", "prefetcher")},
        "groups": "; ".join(run["groups"]),
        **{key: run[key] for key in ("seed", "warmup", "instructions", "cycles", "ipc", "speedup")},
        **{f"{level}_mpki": cache["mpki"] for level, cache in run["caches"].items()},
        **{f"dram_{key}": run["dram"][key] for key in ("reads", "writes")},
        "first_touches": run.get("first_touches"),
        **{rate.title: rate.of_run(run) for rate in RATES},
        "storage_bytes": storage_bytes_of(run),
        **{f"{part}_nj_per_instruction": nj for part, nj in run["energy"].items()},
        **run["outcomes"],
        **fates_of([run]),
    }


def _flat(values: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _as_text(value) if isinstance(value, str) else value
        for key, value in values.items()
        if isinstance(value, str | int | float)
    }


def _as_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@")) else name
