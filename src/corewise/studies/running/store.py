"""Finished runs, a file each. Files need no locks, so they are safe on a network file system too."""

import contextlib
import hashlib
import json
from functools import cache
from pathlib import Path

from corewise.errors import InputError
from corewise.files import cache_folder, make_folder, written_whole
from corewise.studies.running.job import Result


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def get(self, key: str) -> Result | None:
        """A file that a power cut left damaged counts as missing."""
        try:
            result: Result = json.loads((self.folder / f"{key}.json").read_bytes())
        except (OSError, ValueError):
            return None
        return result

    def put(self, key: str, result: Result) -> None:
        make_folder(self.folder)
        with written_whole(self.folder / f"{key}.json") as file:
            file.write(json.dumps(result).encode())


def digest_of(facts: object) -> str:
    return hashlib.sha256(json.dumps(facts, default=repr).encode()).hexdigest()[:32]


def content_digest(path: Path) -> str:
    """A file is read again only after it has changed. No copy or `touch` can set the change time back."""
    try:
        status = path.stat()
        return _remembered(
            path.absolute(), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


@cache
def _remembered(path: Path, *status: int) -> str:
    digests, key = Store(cache_folder() / "digests"), digest_of([str(path.resolve()), status])
    if known := digests.get(key):
        return str(known["sha256"])
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    with contextlib.suppress(InputError):
        make_folder(cache_folder(), private=True)
        digests.put(key, {"sha256": digest})
    return digest
