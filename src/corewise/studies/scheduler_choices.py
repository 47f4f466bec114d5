"""A scheduler as typed, such as `releta:gamma=0.5` or `mine.py:Mine`, turned into one that can run."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corewise.errors import InputError
from corewise.schedulers import CATALOGUE
from corewise.studies.policies import built, complete_settings, key_values, policy_class
from corewise.thermal.scheduler import HOOKS, Scheduler
from corewise.thermal.view import Topology

BASELINE, CAPPED = "linux", "linux-capped"
_CHOICE = re.compile(r"(?P<name>.+?\.py:\w+|[^:]*)(?::(?P<settings>.*))?", re.DOTALL)


@dataclass(frozen=True)
class SchedulerChoice:
    """`settings` is complete: it has every parameter, defaults included."""

    name: str
    kind: type[Scheduler]
    settings: dict[str, Any]

    def build(self, topology: Topology, seed: int) -> Scheduler:
        return built(self.name, self.kind, self.settings, topology=topology, seed=seed)


def parse_scheduler(typed: str, folder: Path = Path()) -> SchedulerChoice:
    """Files are found from `folder`."""
    found = _CHOICE.fullmatch(typed.strip())
    assert found
    name = found["name"].strip()
    name = str(folder / name) if ".py:" in name else name
    kind = policy_class(name, Scheduler, CATALOGUE, HOOKS)
    if kind.place is Scheduler.place:
        raise InputError(f"{name}: a scheduler must define place")
    given = key_values(found["settings"] or "", typed)
    return SchedulerChoice(name, kind, complete_settings(kind, given, typed, {}))
