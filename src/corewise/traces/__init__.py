"""Traces: one form in memory, streamed in batches, whatever the file."""

from pathlib import Path

from corewise.errors import InputError
from corewise.files import written_whole
from corewise.traces import champsim, cwt, cwt_writer
from corewise.traces.trace import Trace


def open_trace(path: Path) -> Trace:
    """Open a trace by its content, whatever the file is called."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: not a regular file")
    try:
        return cwt.read(path) if cwt.is_cwt(path) else champsim.read(path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def save_trace(trace: Trace, path: Path) -> None:
    """Write `.cwt` if the name ends so, and otherwise ChampSim's records, compressed as the name says."""
    suffix = path.suffix.lower()
    if suffix != ".cwt" and path.stem.lower().endswith(".cwt"):
        raise InputError(f"{path}: a .cwt file is compressed already; end its name with .cwt")
    if suffix in (".gzip", ".zstd", ".bzip2", ".lzma", ".lz4", ".zip", ".7z"):
        raise InputError(f"{path}: a compressed trace's name ends in .xz, .gz, .bz2 or .zst")
    # Values are the program's data, as in a core dump.
    with written_whole(path, private=suffix == ".cwt" and bool(trace.parts)) as file:
        if suffix == ".cwt":
            cwt_writer.write(trace, file)
        else:
            champsim.write(trace, file, suffix)
