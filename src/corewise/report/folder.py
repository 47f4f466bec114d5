"""A study's folder: its results, spreadsheets, figures and page."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from corewise.errors import printable
from corewise.files import make_folder, written_whole
from corewise.machine.measurement import Result
from corewise.report import figures
from corewise.report.spreadsheet import as_csv
from corewise.report.views import views_of
from corewise.studies.running.progress import Progress
from corewise.studies.running.runner import FailedRunsError

_OUTPUTS = "results.json", "results.csv", "summary.csv", "report.html"


def saved(run: Callable[[], list[Result]], folder: Path, progress: Progress) -> list[Result]:
    """What `run` gives is written to `folder`, even if it ends in `FailedRunsError`."""
    try:
        runs = run()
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
    make_folder(folder)
    (folder / "failures.txt").unlink(missing_ok=True)
    if failures:
        _save(folder / "failures.txt", "".join(f"{printable(line)}\n" for line in failures))
    if not runs:
        for name in _OUTPUTS:
            (folder / name).unlink(missing_ok=True)
        _save_figures(folder / "figures", {}, progress)
        return
    _save(folder / "results.json", json.dumps({"runs": runs}, default=str))
    views = views_of(runs)
    _save(folder / "results.csv", as_csv(views.rows()))
    _save(folder / "summary.csv", as_csv(views.means()))
    svgs = _save_figures(folder / "figures", views.drawings(), progress)
    _save(folder / "report.html", views.page(svgs, failures))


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
