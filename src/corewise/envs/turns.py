"""Turns a simulator that calls its policy into an environment that its agent calls.

A run is an ordinary one, on a stack of its own. Its policy is a relay, which switches to the agent's
stack in the middle of a hook, so the action takes effect at the very moment that was observed.
"""

import operator
from collections.abc import Callable
from typing import Any, SupportsIndex

import gymnasium
import numpy as np
from greenlet import getcurrent, greenlet
from numpy.typing import NDArray

from corewise.jit import Floats, component, interface
from corewise.settings import MOST_SEED, Settings, paths_as_text, validated

Observation = NDArray[np.float32]
Info = dict[str, Any]


@interface
class Agent:
    def act(self) -> int:
        raise NotImplementedError


class _Caller(Agent):
    def act(self) -> int:
        action: int = getcurrent().parent.switch(None)  # type: ignore[union-attr]
        return action


@component
class Turn:
    """A relay fills in `observation` and `reward`, and then asks for an action."""

    agent: Agent
    observation: Floats
    reward: float

    def __init__(self, size: int) -> None:
        self.agent, self.observation = _Caller(), Floats(size)

    def ask(self) -> int:
        action = self.agent.act()
        self.reward = 0.0
        return action


class SimulatedEnv(gymnasium.Env[Observation, Any]):
    """An episode is one run. Its last step is truncated, and has the run's metrics in `info["result"]`."""

    def __init__(self, actions: int, low: Observation, high: Observation) -> None:
        self.action_space = gymnasium.spaces.Discrete(actions)
        self.observation_space = gymnasium.spaces.Box(low, high, dtype=np.float32)
        self._actions, self._size = actions, len(low)
        self._run: greenlet | None = None

    def _validated[AnySettings: Settings](self, kind: type[AnySettings], settings: Info) -> AnySettings:
        """Libraries ask for a `render_mode`, and go on without one if that is a TypeError."""
        given = {key: value for key, value in settings.items() if value is not None}
        if "render_mode" in given:
            raise TypeError(f"{type(self).__name__} has no render_mode")
        return validated(kind, paths_as_text(given), type(self).__name__)

    def _episode(self, turn: Turn, seed: int) -> Callable[[], Info]:
        """The run. It must not refer to the environment, or one that is dropped would never be freed."""
        raise NotImplementedError

    def _info(self) -> Info:
        raise NotImplementedError

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        """`seed` is the run's, as in the commands. Without one, the next is drawn."""
        super().reset(seed=seed)
        self.close()
        self._turn = Turn(self._size)
        self._observation: Observation = self._turn.observation.values
        run_seed = int(self.np_random.integers(MOST_SEED)) if seed is None else seed
        self._run = greenlet(self._episode(self._turn, run_seed))
        if self._run.switch() is not None:
            raise ValueError("the run ended before there was anything to decide")
        return self._observation.copy(), self._info()

    def step(self, action: SupportsIndex) -> tuple[Observation, float, bool, bool, Info]:
        if not self._run:
            raise gymnasium.error.ResetNeeded("no episode is running; call reset")
        chosen = operator.index(action)
        if not 0 <= chosen < self._actions:
            raise ValueError(f"an action is from 0 to {self._actions - 1}, not {chosen}")
        result = self._run.switch(chosen)
        info = self._info() if result is None else self._info() | {"result": result}
        return self._observation.copy(), self._turn.reward, False, result is not None, info

    def close(self) -> None:
        if self._run:
            self._run.throw()
