"""A study's folder: its results, spreadsheets, figures and page."""

import json
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import corewise
from corewise.errors import printable
from corewise.files import make_folder, written_whole
from corewise.machine.measurement import Result
from corewise.report.spreadsheet import as_csv
from corewise.report.views import views_of
from corewise.studies.running.progress import Progress
from corewise.studies.running.runner import FailedRunsError
from corewise.studies.running.store import Store, digest_of
lazy from corewise.report.canvas import Drawing, drawn_as

_OUTPUTS = "results.json", "results.csv", "summary.csv", "report.html"
_FAILURES = "failures.txt"


def saved(run: Callable[[], list[Result]], folder: Path, progress: Progress) -> list[Result]:
    """What `run` gives is written to `folder`, even if it ends in `FailedRunsError`."""
    try:
        runs = run()
    except FailedRunsError as error:
        save_study(folder, error.runs, error.failures, progress)
        raise
    # Drawing takes seconds, which a study that has nothing new need not spend.
    stamps, sources = Store(folder / "runs"), _digest_of_sources(runs)
    if stamps.get("outputs") != [sources, _digest_of_outputs(folder)]:
        save_study(folder, runs, (), progress)
        stamps.put("outputs", [sources, _digest_of_outputs(folder)])
    return runs


def _digest_of_sources(runs: list[Result]) -> str:
    package = Path(corewise.__file__).parent
    return digest_of([runs, _contents([*package.rglob("*.py"), *package.rglob("*.html")])])


def _digest_of_outputs(folder: Path) -> str:
    return digest_of(
        _contents([*(folder / name for name in (*_OUTPUTS, _FAILURES)), *folder.glob("figures/*")])
    )


def _contents(paths: list[Path]) -> dict[str, int]:
    return {str(path): zlib.crc32(path.read_bytes()) for path in sorted(paths) if path.is_file()}


def save_study(
    folder: Path, runs: list[Result], failures: Sequence[str] = (), progress: Progress | None = None
) -> None:
    """What an earlier study wrote there and this one does not is removed, lest it be taken for this one's."""
    progress = progress or Progress()
    make_folder(folder)
    (folder / _FAILURES).unlink(missing_ok=True)
    if failures:
        _save(folder / _FAILURES, "".join(f"{printable(line)}\n" for line in failures))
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


def _save_figures(folder: Path, drawings: Mapping[str, Drawing], progress: Progress) -> dict[str, str]:
    make_folder(folder)
    index, svgs = folder / ".figures", {}
    earlier = index.read_text().split() if index.exists() else []
    for path in list(folder.iterdir()):
        if path.stem in earlier and path.stem not in drawings and path.suffix in (".svg", ".pdf"):
            path.unlink()
    _save(index, "\n".join(drawings))
    progress.begin("Drawing", len(drawings))
    for name, draw in drawings.items():
        svg, pdf = drawn_as(draw, "svg", "pdf")
        _save(folder / f"{name}.svg", svg)
        _save(folder / f"{name}.pdf", pdf)
        svgs[name] = svg.decode()
        progress.on_advance(1)
    return svgs


def _save(path: Path, content: str | bytes) -> None:
    with written_whole(path) as file:
        file.write(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
