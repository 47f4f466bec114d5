"""The settings `load` and `frozen`, which every prefetcher and scheduler that learns takes."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from corewise.errors import InputError
from corewise.learning.saving import changed, freeze, restore, saved
from corewise.learning.state import State, load_state
from corewise.settings import Settings, validated
from corewise.studies.policies.settings import as_json
from corewise.thermal.view import Topology

START_KEYS = ("load", "load_sha256", "frozen")


class _Frozen(Settings):
    frozen: bool


@dataclass(frozen=True)
class Start:
    """How a learner begins a run. `source` says where its state came from."""

    state: State | None = None
    source: str = ""
    frozen: bool = False

    @classmethod
    def taken_from(cls, given: dict[str, Any], kind: type, typed: str, folder: Path) -> Self:
        """Remove its settings from `given`, and add those under which the state was learned."""
        state, source = given.pop("load", None), "the loaded state"
        frozen = "frozen" in given and validated(_Frozen, {"frozen": given.pop("frozen")}, typed).frozen
        if state is None:
            return cls(frozen=frozen)
        if not isinstance(state, State):
            if not (state and isinstance(state, str | os.PathLike)):
                raise InputError(f"{typed}: load takes the name of a file, not {state!r}")
            source = str(folder / os.path.expanduser(state))
            if f"{state}," in typed and not Path(source).exists():
                raise InputError(f"{source}: no such file (the comma after it ends the path)")
            state = load_state(source)
        if state.learner != kind.__name__:
            raise InputError(f"{source}: holds what {state.learner} learned, not {kind.__name__}")
        # Only a default can be infinite, and as a setting it would be refused.
        stored = {
            key: value for key, value in state.settings.items() if value not in ("Infinity", "-Infinity")
        }
        given.update(stored | given)
        return cls(state, source, frozen)

    def added_to(self, settings: dict[str, Any]) -> dict[str, Any]:
        """A table's entries mean something only under the settings that filled it."""
        added: dict[str, Any] = {"frozen": True} if self.frozen else {}
        if self.state:
            for key, value in as_json(settings).items():
                if key not in self.state.settings or self.state.settings[key] != value:
                    then = self.state.settings.get(key)
                    raise InputError(f"{self.source}: was learned with {key}={then}, not {value}")
            added |= {"load": self.source, "load_sha256": self.state.digest}
        return settings | added

    def apply(self, name: str, policy: Any, topology: Topology | None = None) -> None:
        if self.state or self.frozen:
            check_learns(name, policy)
        if self.state:
            if self.state.topology != as_json(topology and asdict(topology)):
                raise InputError(f"{self.source}: was learned on other CPUs, sensors or frequencies")
            try:
                if extra := self.state.arrays.keys() - saved(policy, policy.learned).keys():
                    raise ValueError(f"it does not learn {min(extra)}")
                restore(policy, policy.learned, self.state.arrays)
            except ValueError as error:
                raise InputError(f"{self.source}: does not fit {name}: {error}") from None
        if self.frozen:
            freeze(policy)
            vars(policy)["_frozen_as"] = saved(policy, policy.learned)

    def verify(self, name: str, policy: Any) -> None:
        """After a run. One in which a frozen learner went on learning must not be reported."""
        if self.frozen and (fields := changed(policy._frozen_as, saved(policy, policy.learned))):
            raise InputError(
                f"{name}: changed {fields[0]!r} while frozen; give it a field `frozen: bool`, "
                "and learn only while that is false"
            )


def check_learns(name: str, policy: Any) -> None:
    if not policy.learned:
        raise InputError(f"{name}: names no `learned` fields, so it cannot be trained, loaded or frozen")


def state_of(policy: Any, settings: dict[str, Any], topology: Topology | None = None) -> State:
    learner, arrays = type(policy).__name__, saved(policy, policy.learned)
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise InputError(f"{learner}: its training diverged: {name} is not finite")
    return State(learner, as_json(own_settings(settings)), as_json(topology and asdict(topology)), arrays)


def own_settings(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key not in START_KEYS}
