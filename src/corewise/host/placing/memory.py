"""What a scheduler has learned about this machine, kept between runs."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

from corewise.errors import InputError
from corewise.host.plan import Choice
from corewise.learning.saving import restore, saved
from corewise.learning.state import State, load_state
from corewise.thermal.scheduler import Scheduler
from corewise.thermal.view import Topology


class Memory:
    def __init__(
        self, folder: Path, scheduler: Scheduler, choice: Choice, topology: Topology, sensors: list[str]
    ) -> None:
        """Lessons hold only under the circumstances in which they were learned, so each has a file."""
        self._scheduler, self._learner = scheduler, type(scheduler).__name__
        # Two folders may each have a mine.py, and one file may be typed in several ways.
        file, _, kind = choice.name.rpartition(":")
        name = f"{Path(file).resolve()}:{kind}" if file else kind
        circumstances = json.dumps([choice.settings, asdict(topology), name, sensors], default=str)
        self._settings, self._topology, *_ = json.loads(circumstances)
        digest = hashlib.sha256(circumstances.encode()).hexdigest()[:12]
        self.path = folder / f"{self._learner.lower()}-{digest}.state"

    def recall(self) -> bool:
        """False if there is a file and it is of no use. The scheduler then starts afresh."""
        try:
            if self.path.exists():
                restore(self._scheduler, self._scheduler.learned, load_state(self.path).arrays)
        except InputError, ValueError:
            return False
        return True

    def save(self) -> None:
        """Call it in this invocation's turn."""
        if arrays := saved(self._scheduler, self._scheduler.learned):
            State(self._learner, self._settings, self._topology, arrays).save(self.path)
