"""Values under keys, a file each. Files need no locks, so they are safe on a network file system too."""

import hashlib
import json
from pathlib import Path
from typing import Any

from corewise.files import make_folder, written_whole

MOST_BYTES = 1 << 26


class Store:
    """A file is a line of JSON, then a line with the SHA-256 of the key and that JSON."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, key: str) -> Any:
        """None if it is missing or damaged."""
        try:
            with (self.folder / f"{key}.jsonl").open("rb") as file:
                content = file.readline(MOST_BYTES)
                return json.loads(content) if file.readline(MOST_BYTES) == _checksum(key, content) else None
        except OSError:
            return None

    def put(self, key: str, value: object) -> None:
        content = json.dumps(value).encode() + b"\n"
        make_folder(self.folder)
        with written_whole(self.folder / f"{key}.jsonl") as file:
            file.write(content + _checksum(key, content))


def digest_of(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, default=repr).encode()).hexdigest()[:32]


def _checksum(key: str, content: bytes) -> bytes:
    return b'"%s"\n' % hashlib.sha256(key.encode() + content).hexdigest().encode()
