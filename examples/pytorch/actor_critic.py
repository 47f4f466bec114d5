"""Stable-Baselines3's A2C learns to place tasks. It meets random placement and ReLeTA's Q-learning on the
same chips and tasks, and each learner's decision is timed.
"""

import time

import numpy as np
import torch
from scipy import stats
from stable_baselines3 import A2C
from stable_baselines3.common.env_util import make_vec_env

import corewise
from corewise.envs import PlacementEnv
from corewise.jit import compiled, component
from corewise.schedulers.releta import Releta
from corewise.thermal.scheduler import Dispatcher
from corewise.thermal.view import Topology

# One specimen of the chip, so that both learners are tested on the chip that they learned.
SCENARIO = {"load": 0.3, "frequency_control": False, "specimen": 0}
TRAINING_STEPS, TEST_SEEDS, DECISIONS = 300_000, range(1000, 1020), 5000


def trained():
    envs = make_vec_env(PlacementEnv, n_envs=64, seed=0, env_kwargs=SCENARIO)
    agent = A2C("MlpPolicy", envs, gamma=0.6, learning_rate=2e-3, normalize_advantage=True, seed=0)
    return agent.learn(TRAINING_STEPS)


def played(choose, seed):
    env = PlacementEnv(**SCENARIO)
    (observation, info), ended = env.reset(seed=seed), False
    while not ended:
        observation, _, _, ended, info = env.step(choose(observation))
    return info["result"]


def microseconds(work):
    work(1)
    started = time.process_time()
    work(DECISIONS)
    return 1e6 * (time.process_time() - started) / DECISIONS


@component
class Decisions:
    """A task arrives and finishes: Q-learning chooses its core, and then learns from it."""

    dispatcher: Dispatcher

    def __init__(self) -> None:
        topology = Topology.plain(8)
        self.dispatcher = Dispatcher(Releta(topology), topology)

    def make(self, count: int) -> None:
        self.dispatcher.start(0.0)
        for _ in range(count):
            self.dispatcher.finish(self.dispatcher.arrive(0.0))


torch.set_num_threads(1)
started = time.process_time()
agent = trained()
training_us = 1e6 * (time.process_time() - started) / TRAINING_STEPS


def choose(observation):
    return agent.predict(observation, deterministic=True)[0]


others = corewise.compare_schedulers(["random", "coolest", "releta"], seeds=TEST_SEEDS, **SCENARIO)
runs = {name: [run for run in others if run["scheduler"] == name] for name in ("random", "coolest", "releta")}
# The environment keeps any agent to the least-loaded cores, so random actions are the harder baseline.
generator = np.random.default_rng(0)
runs["random actions"] = [played(lambda _: generator.integers(8), seed) for seed in TEST_SEEDS]
runs["A2C"] = [played(choose, seed) for seed in TEST_SEEDS]
peaks_c = {name: np.array([run["mean_peak_c"] for run in each]) for name, each in runs.items()}
print(f"{'':14} mean peak C   less random actions', 95% interval    response s")
for name, each in runs.items():
    change = peaks_c[name] - peaks_c["random actions"]
    margin = stats.t.ppf(0.975, len(change) - 1) * stats.sem(change)
    response_s = np.mean([run["mean_response_s"] for run in each])
    print(
        f"{name:14} {peaks_c[name].mean():11.2f}   {change.mean():+29.2f} ±{margin:.2f}   {response_s:10.3f}"
    )

observation = PlacementEnv(**SCENARIO).reset(seed=0)[0]
choosing_us = microseconds(lambda count: [choose(observation) for _ in range(count)])
print("\nMicroseconds of CPU a decision")
print(f"A2C, choosing:                                  {choosing_us:6.1f}")
print(f"A2C, choosing and learning in batches of 64:    {training_us:6.1f}")
print(f"Q-learning, choosing and learning, compiled:    {microseconds(compiled(Decisions().make)):6.1f}")
