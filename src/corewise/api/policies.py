"""Prefetchers and schedulers as Python names them: text, a class, or either with settings."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from corewise.api.arguments import several
from corewise.authoring.prefetcher_contract import check_prefetcher
from corewise.authoring.scheduler_contract import check_scheduler
from corewise.errors import InputError
from corewise.learning.state import State
from corewise.studies.grids import points, with_settings
from corewise.studies.policies.prefetchers import NO_PREFETCHER, Choice, parse_choice, parse_choices
from corewise.studies.policies.schedulers import SchedulerChoice, parse_scheduler
from corewise.studies.policies.user_files import running_files_afresh
from corewise.thermal.scheduler import Scheduler


@dataclass(frozen=True)
class Policy:
    """Prefetchers that run together, or one scheduler: each a name or a class, with its settings."""

    members: tuple[tuple[str | type, dict[str, Any]], ...]

    def __add__(self, other: PolicyLike) -> Policy:
        return Policy(self.members + _as_policy(other).members)

    def __radd__(self, other: PolicyLike) -> Policy:
        return _as_policy(other) + self

    def __repr__(self) -> str:
        """As it would be typed. It is the policy's name in results."""
        return "+".join(_label(*member) for member in self.members)


PolicyLike = str | type | Policy
Policies = PolicyLike | Iterable["Policies"]


def policy(source: str | type, /, **settings: Any) -> Policy:
    """A prefetcher or a scheduler with settings, such as `policy(Mine, degree=4, level="l2")`."""
    plain = {key: value.item() if isinstance(value, np.generic) else value for key, value in settings.items()}
    return Policy(((source, plain),))


def grid(source: str | type, /, **settings: Any) -> list[Policy]:
    """A policy for each combination, such as `grid(Mine, degree=[1, 2, 4], level=["l1d", "l2"])`."""
    lists = {key: several(values, f"value of {key}") for key, values in settings.items()}
    return [policy(source, **point) for point in points(lists)]


@running_files_afresh()
def check(source: PolicyLike, /, *, scheduler: bool = False) -> list[str]:
    """Test a policy against the contract, and give the findings. A broken rule raises InputError.

    `scheduler` says that a name is a scheduler's. A class says so itself.
    """
    kind = _as_policy(source).members[0][0]
    if scheduler or (isinstance(kind, type) and issubclass(kind, Scheduler)):
        return list(check_scheduler(scheduler_of(source)))
    return [finding for choice in prefetchers_of(source) for finding in check_prefetcher(choice)]


def prefetchers_of(given: PolicyLike) -> list[Choice]:
    return [
        choice
        for source, settings in _as_policy(given).members
        for choice in (
            parse_choices(source)
            if isinstance(source, str) and not settings
            else [parse_choice(source, more=settings)]
        )
    ]


def scheduler_of(given: PolicyLike) -> SchedulerChoice:
    (source, settings), *others = _as_policy(given).members
    if others:
        raise InputError(f"{given}: only prefetchers can be joined")
    return parse_scheduler(source, more=settings)


def label_of(given: PolicyLike) -> str:
    return repr(_as_policy(given))


def by_label[Chosen](given: Policies, choose: Callable[[PolicyLike], Chosen]) -> dict[str, Chosen]:
    """Two classes of one name, as after a cell is edited and run again, must not be taken for one."""
    policies: dict[str, Policy] = {}
    for each in map(_as_policy, several(given, "policy")):
        label, number = repr(each), 1
        while policies.setdefault(label, each) != each:
            label = f"{each} ({(number := number + 1)})"
    return {label: choose(each) for label, each in policies.items()}


def _as_policy(given: PolicyLike | None) -> Policy:
    return given if isinstance(given, Policy) else policy(NO_PREFETCHER if given is None else given)


def _label(source: str | type, settings: dict[str, Any]) -> str:
    name = source.strip() if isinstance(source, str) else getattr(source, "__name__", type(source).__name__)
    shown = {key: value.digest[:8] if isinstance(value, State) else value for key, value in settings.items()}
    return with_settings(name, shown)
