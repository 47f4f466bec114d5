"""An agent of a few lines learns an offset for each load, in the prefetching environment."""

from collections import defaultdict

import gymnasium
import numpy as np

import corewise

EPSILON, RATE, PATIENCE = 0.05, 0.1, 32

trace = corewise.demo_traces()[0]
env = gymnasium.make("corewise.envs:corewise/Prefetch-v0", trace=trace, instructions="400k")
offsets, generator = env.unwrapped.settings.offsets, np.random.default_rng(0)
values = defaultdict(lambda: np.zeros(len(offsets)))
# The environment's reward comes steps after the action that earned it, so this agent keeps its own books.
waiting = {}

_, info = env.reset(seed=0)
ended = False
while not ended:
    if earner := waiting.pop(info["line"], None):
        row, action = earner
        row[action] += RATE * (1 - row[action])
    row = values[info["ip"]]
    action = generator.integers(len(offsets)) if generator.random() < EPSILON else row.argmax()
    if offsets[action]:
        waiting.setdefault(info["line"] + offsets[action], (row, action))
    if len(waiting) > PATIENCE:
        row, unused = waiting.pop(next(iter(waiting)))
        row[unused] += RATE * (-0.25 - row[unused])
    _, _, _, ended, info = env.step(action)

speedup = info["result"]["ipc"] / corewise.run(trace, instructions="400k")["ipc"]
print(f"speed-up on {trace.stem}: {speedup:.3f}")
