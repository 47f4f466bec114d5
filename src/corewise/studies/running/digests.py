"""The digest of a file's content, which for a long trace is worth remembering."""

import contextlib
import hashlib
import time
from functools import cache
from pathlib import Path

from corewise.errors import InputError
from corewise.files import cache_folder, make_folder
from corewise.studies.running.store import Store, digest_of

# Some file systems keep times so coarsely that a second write within this would not show.
SETTLING_SECONDS = 2


def content_digest(path: Path) -> str:
    """A file is read again only after it has changed. No copy or `touch` can set the change time back."""
    try:
        status = path.stat()
        if abs(time.time() - status.st_ctime) < SETTLING_SECONDS:
            return _sha256(path)
        return _remembered(
            path.absolute(), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        )
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


@cache
def _remembered(path: Path, *status: int) -> str:
    digests, key = Store(cache_folder() / "digests"), digest_of([str(path.resolve()), status])
    if not (digest := digests.get(key)):
        digest = _sha256(path)
        with contextlib.suppress(InputError):
            make_folder(cache_folder(), private=True)
            digests.put(key, digest)
    return str(digest)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
