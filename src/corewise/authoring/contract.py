"""The rules that prefetchers and schedulers share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from corewise.errors import ComponentError, InputError
from corewise.learning.saving import changed, saved
from corewise.learning.state import State
from corewise.studies.policies.learners import Start
from corewise.studies.policies.prefetchers import Choice
from corewise.studies.policies.schedulers import SchedulerChoice
from corewise.studies.policies.user_files import blamed_on


class ContractError(InputError):
    """A policy breaks a rule on which its results depend."""


@contextmanager
def during(name: str, circumstances: str) -> Iterator[None]:
    """Say under what circumstances a policy failed."""
    try:
        with blamed_on(name):
            yield
    except ComponentError as error:
        raise ContractError(f"{error} ({circumstances})") from error


def check_repeats(name: str, first: object, second: object) -> None:
    if first != second:
        raise ContractError(
            f"{name}: two runs with one seed differ; keep all state in the instance, "
            "and take random numbers from a parameter named seed"
        )


def check_learning[AnyChoice: (Choice, SchedulerChoice)](
    choice: AnyChoice, untrained: Any, trained: State, exercised: Callable[[AnyChoice], Any]
) -> Iterator[str]:
    """`exercised` builds a choice, runs it, and gives the policy."""
    if not (choice.start.frozen or changed(saved(untrained, untrained.learned), trained.arrays)):
        yield "note: it learned nothing here, so the next rule says little"
    frozen = replace(choice, start=Start(trained, "its own state", frozen=True))
    policy = exercised(frozen)
    try:
        frozen.verify(policy)
    except InputError as error:
        raise ContractError(str(error)) from None
    yield "ok: what it has learned can be saved and loaded, and stays as it is while frozen"
