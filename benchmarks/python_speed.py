"""The speed of Python in the loop: plain prefetchers on the demo traces, and the environments."""

import time
from functools import partial
from itertools import product

import gymnasium
import numpy as np

import corewise
import corewise.envs
from corewise.authoring.templates.prefetcher import Template
from corewise.machine.prefetcher import Prefetcher

REPEATS, STEPS = 3, 100_000


class NextLine(Prefetcher):
    def on_access(self, access):
        access.prefetch(access.line + 1)


class Stride(Prefetcher):
    """The file that `corewise new` writes, without `@component`."""

    __init__, on_access = Template.__init__.__wrapped__, Template.on_access


def best_rate(work):
    """`work` returns how much it did."""
    rates = []
    for _ in range(REPEATS):
        started = time.process_time()
        rates.append(work() / (time.process_time() - started))
    return max(rates)


def simulate(trace, prefetcher):
    return corewise.run(trace, prefetcher, warmup=0)["instructions"]


def play(env):
    """Random actions. The resets are timed too."""
    env.reset(seed=0)
    for action in np.random.default_rng(0).integers(env.action_space.n, size=STEPS).tolist():
        if env.step(action)[3]:
            env.reset()
    return STEPS


for trace in corewise.demo_traces():
    rates = [
        f"{each.__name__} {best_rate(partial(simulate, trace, each)) / 1e6:.2f}"
        for each in (NextLine, Stride)
    ]
    print(f"{trace.stem}: million instructions a CPU second: {', '.join(rates)}")
for trigger, trace in product(("misses", "all"), corewise.demo_traces()):
    env = gymnasium.make("corewise/Prefetch-v0", trace=trace, trigger=trigger)
    print(f"Prefetch-v0, {trigger}, {trace.stem}: {best_rate(partial(play, env)):,.0f} steps a CPU second")
env = gymnasium.make("corewise/Placement-v0")
print(f"Placement-v0: {best_rate(partial(play, env)):,.0f} steps a CPU second")
