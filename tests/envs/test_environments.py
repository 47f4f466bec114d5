"""The Gymnasium environments are the real simulators, with the agent in the loop."""

import gc
import signal
import weakref

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from support import SQLITE

import corewise
from corewise import InputError
from corewise.envs import PlacementEnv, PrefetchEnv
from corewise.machine.prefetcher import Placement, Prefetcher
from corewise.traces import save_trace
from corewise.traces.synthetic import strides

WINDOW = {"warmup": 5000, "instructions": 20_000}
SHORT = {"warmup_s": 1, "measured_s": 20}
MADE = [("Prefetch", {"trace": SQLITE, **WINDOW}), ("Placement", SHORT)]


def played(env, choose, seed=0):
    """The sum of the rewards, and the run's result."""
    (observation, info), total, ended = env.reset(seed=seed), 0, False
    while not ended:
        observation, reward, _, ended, info = env.step(choose(observation, info))
        assert observation in env.observation_space
        total += reward
    return total, info["result"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "settings"), MADE)
def test_it_passes_gymnasiums_check(name, settings):
    check_env(gymnasium.make(f"corewise/{name}-v0", **settings).unwrapped)


def test_a_prefetching_agent_gets_the_result_of_the_same_prefetcher():
    class Same(Prefetcher):
        placement = Placement(trigger="misses")

        def on_access(self, access):
            access.prefetch(access.line + (1, -2)[access.ip % 2])

        def on_evict(self, eviction):
            pass

    env = PrefetchEnv(SQLITE, offsets=[1, -2], **WINDOW)
    result, run = (
        played(env, lambda _, info: info["ip"] % 2, seed=3)[1],
        corewise.run(SQLITE, Same, seed=3, **WINDOW),
    )
    assert (result["cycles"], result["outcomes"]) == (run["cycles"], run["outcomes"])
    assert played(env, lambda *_: 0, seed=3)[1]["cycles"] != run["cycles"]


@pytest.mark.parametrize("reward", ["use", "cycles"])
def test_the_right_offset_earns_most(reward, tmp_path):
    save_trace(strides([2], loads=1500), path := tmp_path / "stride.champsimtrace")
    env = PrefetchEnv(path, offsets=[0, 16, -1], reward=reward)
    nothing, right, wrong = (played(env, lambda *_, action=action: action)[0] for action in range(3))
    assert right > nothing >= wrong


def test_a_placing_agent_gets_the_result_of_the_same_scheduler():
    def coolest(observation, _):
        return np.where(env.action_masks(), observation[:8], np.inf).argmin()

    env = PlacementEnv(**SHORT)
    run = corewise.compare_schedulers("coolest", seeds=4, training_tasks=0, **SHORT)[-1]
    result = played(env, coolest, seed=4)[1]
    assert result == {key: run[key] for key in result}


def test_crowding_one_core_is_punished_where_it_is_allowed():
    free, guarded = (
        played(PlacementEnv(among=among, **SHORT), lambda *_: 0) for among in ("all", "least-loaded")
    )
    assert free[0] < guarded[0] and free[1]["mean_response_s"] > 5 * guarded[1]["mean_response_s"]


def test_several_can_take_turns():
    many = gymnasium.make_vec("corewise/Placement-v0", 3, **SHORT)
    many.reset(seed=7)
    (one := PlacementEnv(**SHORT)).reset(seed=8)
    for step in range(30):
        assert (many.step([step % 8] * 3)[0][1] == one.step(step % 8)[0]).all()


def test_one_dropped_in_mid_run_is_freed():
    env = PrefetchEnv(SQLITE, **WINDOW)
    env.reset()
    relay = weakref.ref(env._relay)
    del env
    gc.collect()
    assert relay() is None


def test_an_interrupt_is_never_lost():
    """Most come while compiled code runs, and Python notices them as it enters the callback."""
    env, before = PrefetchEnv(SQLITE), signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        for _ in range(10):
            env.reset(seed=0)
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)
                while not env.step(0)[3]:
                    pass
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)


@pytest.mark.filterwarnings("ignore:.*render_mode")
@pytest.mark.parametrize(("name", "settings"), MADE)
def test_a_library_can_ask_for_rendering_and_then_do_without(name, settings):
    with pytest.raises(TypeError, match="no render_mode"):
        gymnasium.make(f"corewise/{name}-v0", render_mode="rgb_array", **settings)
    assert gymnasium.make(f"corewise/{name}-v0", render_mode=None, **settings).render_mode is None


def test_mistakes_are_named():
    with pytest.raises(InputError, match="did you mean 'offsets'"):
        PrefetchEnv(SQLITE, offset=[1])
    env = PlacementEnv(**SHORT)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="from 0 to 7"):
        env.step(-1)
    played(env, lambda *_: 0)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
