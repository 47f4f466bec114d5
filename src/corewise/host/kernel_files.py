"""The small files of /sys and /proc, any of which may be missing or vanish."""

import os
import re
from pathlib import Path

MOST_CPUS = 8192
_MOST_BYTES = 1 << 20
_CHUNK_BYTES = 1 << 12


def text_of(path: Path | str) -> str:
    """Empty if it cannot be read. `Path.read_text` would cost several times as much."""
    try:
        file = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            content = b""
            while len(content) < _MOST_BYTES and (chunk := os.read(file, _CHUNK_BYTES)):
                content += chunk
        finally:
            os.close(file)
    except OSError:
        return ""
    return content.decode(errors="replace").strip()


def integer_in(path: Path | str) -> int | None:
    try:
        return int(text_of(path))
    except ValueError:
        return None


def numbered(folder: Path, prefix: str, suffix: str = "") -> dict[int, Path]:
    """The entries named like `prefix`12`suffix`, in the order of their numbers."""
    found = ((re.fullmatch(rf"{prefix}(\d+){suffix}", path.name), path) for path in folder.glob(f"{prefix}*"))
    return dict(sorted((int(match[1]), path) for match, path in found if match))


def cpu_list(text: str) -> frozenset[int]:
    """The CPUs in `0-3,8` or `0 1 2`."""
    runs = re.findall(r"(\d+)(?:\s*-\s*(\d+))?", text)
    return frozenset(
        cpu for first, last in runs for cpu in range(int(first), min(int(last or first), MOST_CPUS) + 1)
    )
