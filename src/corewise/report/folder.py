"""A study from its file to its folder of results, spreadsheets, figures and page."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from corewise.errors import InputError, printable
from corewise.files import make_folder, written_whole
from corewise.machine.measurement import Result
from corewise.report import figures, spreadsheet
from corewise.report.page import drawings_of, report_html
from corewise.report.summary import Summary
from corewise.report.thermal_page import thermal_drawings, thermal_html
from corewise.report.thermal_summary import ThermalSummary
from corewise.studies.prefetching.runner import run_plan
from corewise.studies.prefetching.study_file import load_study
from corewise.studies.running.progress import Progress
from corewise.studies.running.runner import FailedRunsError
from corewise.studies.scheduling.runner import run_thermal_plan
from corewise.studies.scheduling.study_file import is_thermal_study, load_thermal_study

_OUTPUTS = "results.json", "results.csv", "summary.csv", "report.html"


def run_study(
    name: str,
    folder: Path,
    traces: Sequence[Path] = (),
    warmup: int | None = None,
    instructions: int | None = None,
    progress: Progress | None = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> list[Result]:
    """Runs what `folder` lacks, and writes the outputs there, even if it ends in `FailedRunsError`."""
    progress, store = progress or Progress(), folder / "runs"
    window: dict[str, Any] = {"warmup": warmup, "instructions": instructions}
    window = {key: count for key, count in window.items() if count is not None}
    run: Callable[..., list[Result]]
    if not is_thermal_study(name):
        run = partial(run_plan, replace(load_study(name, traces, progress.note), store=store, **window))
    elif traces or window:
        raise InputError(f"{name}: a study of schedulers takes no traces, --warmup or --instructions")
    else:
        run = partial(run_thermal_plan, replace(load_thermal_study(name), store=store))
    make_folder(folder)
    try:
        runs = run(progress, workers, cluster)
    except FailedRunsError as error:
        save_study(folder, error.runs, error.failures, progress)
        raise
    save_study(folder, runs, (), progress)
    return runs


def save_study(
    folder: Path, runs: list[Result], failures: Sequence[str] = (), progress: Progress | None = None
) -> None:
    """What an earlier study wrote there and this one does not is removed, lest it be taken for this one's."""
    progress = progress or Progress()
    (folder / "failures.txt").unlink(missing_ok=True)
    if failures:
        _save(folder / "failures.txt", "".join(f"{printable(line)}\n" for line in failures))
    if not runs:
        for name in _OUTPUTS:
            (folder / name).unlink(missing_ok=True)
        _save_figures(folder / "figures", {}, progress)
        return
    _save(folder / "results.json", json.dumps({"runs": runs}, default=str))
    if "scheduler" in runs[0]:
        tables = ThermalSummary(runs)
        _save(folder / "results.csv", spreadsheet.as_csv(spreadsheet.thermal_rows(runs)))
        _save(folder / "summary.csv", spreadsheet.as_csv(spreadsheet.thermal_summary_rows(tables)))
        page = thermal_html(
            tables, _save_figures(folder / "figures", thermal_drawings(tables), progress), failures
        )
    else:
        summary = Summary(runs)
        _save(folder / "results.csv", spreadsheet.as_csv(spreadsheet.results_rows(runs)))
        _save(folder / "summary.csv", spreadsheet.as_csv(spreadsheet.summary_rows(summary)))
        page = report_html(
            summary, _save_figures(folder / "figures", drawings_of(summary), progress), failures
        )
    _save(folder / "report.html", page)


def _save_figures(
    folder: Path, drawings: Mapping[str, figures.Drawing], progress: Progress
) -> dict[str, str]:
    make_folder(folder)
    index, svgs = folder / ".figures", {}
    earlier = index.read_text().split() if index.exists() else []
    for path in list(folder.iterdir()):
        if path.stem in earlier and path.stem not in drawings and path.suffix in (".svg", ".pdf"):
            path.unlink()
    _save(index, "\n".join(drawings))
    progress.begin("Drawing", len(drawings))
    for name, draw in drawings.items():
        svg, pdf = figures.drawn_as(draw, "svg", "pdf")
        _save(folder / f"{name}.svg", svg)
        _save(folder / f"{name}.pdf", pdf)
        svgs[name] = svg.decode()
        progress.on_advance(1)
    return svgs


def _save(path: Path, content: str | bytes) -> None:
    with written_whole(path) as file:
        file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
