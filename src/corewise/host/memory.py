"""What a scheduler has learned about this machine, kept between runs as plain arrays."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from corewise.files import written_whole
from corewise.learning.saving import restore, saved
from corewise.thermal.scheduler import Scheduler

VERSION = 1


class Memory:
    def __init__(self, folder: Path, scheduler: Scheduler, circumstances: object) -> None:
        """Lessons hold only under the `circumstances` in which they were learned, so each has a file."""
        digest = hashlib.sha256(json.dumps(circumstances, default=str).encode()).hexdigest()[:12]
        self.path = folder / f"{type(scheduler).__name__.lower()}-{digest}.v{VERSION}.npz"
        self._scheduler = scheduler

    def recall(self) -> bool:
        """False if there is a file and it is of no use. The scheduler then starts afresh."""
        if not self.path.exists():
            return True
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                if arrays["version"] != VERSION:
                    return False
                restore(self._scheduler, self._scheduler.learned, dict(arrays))
        except Exception:  # A damaged archive can raise almost anything.
            return False
        return True

    def save(self) -> None:
        """Call it in this invocation's turn."""
        arrays: dict[str, Any] = saved(self._scheduler, self._scheduler.learned)
        if arrays:
            with written_whole(self.path, private=True) as file:
                np.savez(file, version=VERSION, **arrays)
