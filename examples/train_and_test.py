"""Train a learner on one program, and test it frozen on that one and on another."""

import corewise
from corewise import policy

lemon, _, sqlite = corewise.demo_traces()
corewise.train(lemon, "sarsa-dqn", instructions="500k").save("lemon.state")

frozen = policy("sarsa-dqn", load="lemon.state", frozen=True)
# The warm-up passes over the part that it was trained on.
print(corewise.compare([lemon, sqlite], [frozen, "sarsa-dqn"], warmup="500k", instructions="300k"))
