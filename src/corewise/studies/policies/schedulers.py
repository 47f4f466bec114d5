"""A scheduler as typed, such as `releta:gamma=0.5` or `mine.py:Mine`, turned into one that can run."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from corewise.errors import InputError
from corewise.schedulers import CATALOGUE
from corewise.studies.policies.finding import checked_class, policy_class
from corewise.studies.policies.learners import Start, own_settings
from corewise.studies.policies.settings import built, complete_settings, key_values, with_files_from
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
    start: Start = field(default_factory=Start)

    def build(self, topology: Topology, seed: int) -> Scheduler:
        scheduler = built(self.name, self.kind, own_settings(self.settings), topology=topology, seed=seed)
        self.start.apply(self.name, scheduler, topology)
        return scheduler

    def verify(self, scheduler: Scheduler) -> None:
        self.start.verify(self.name, scheduler)


def parse_scheduler(
    typed: str | type, folder: Path = Path(), more: Mapping[str, Any] | None = None
) -> SchedulerChoice:
    """Files are found from `folder`. `more` has settings besides those that are typed."""
    if isinstance(typed, str):
        found = _CHOICE.fullmatch(typed.strip())
        assert found
        name = found["name"].strip()
        name = str(folder / os.path.expanduser(name)) if ".py:" in name else name
        kind, given = policy_class(name, Scheduler, CATALOGUE, HOOKS), found["settings"] or ""
    else:
        kind, given = checked_class(typed, Scheduler, HOOKS), ""
        name = typed = kind.__name__
    if kind.place is Scheduler.place:
        raise InputError(f"{name}: a scheduler must define place")
    settings = with_files_from(folder, key_values(given, typed) | dict(more or {}))
    start = Start.taken_from(settings, kind, typed, folder)
    return SchedulerChoice(name, kind, start.added_to(complete_settings(kind, settings, typed, {})), start)
