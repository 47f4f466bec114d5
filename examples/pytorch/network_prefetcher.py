"""A PyTorch model in the loop: it learns to tell a load's next step from its last few.

corewise compare TRACE -p network_prefetcher.py:Network
"""

import torch

from corewise.machine.prefetcher import Placement, Prefetcher

HISTORY, REACH = 3, 64


class Network(Prefetcher):
    placement = Placement(trigger="misses")
    learned = ("weights",)

    def __init__(self, hidden: int = 16, batch: int = 64, confidence: float = 0.3, seed: int = 0) -> None:
        torch.manual_seed(seed)
        self.model = torch.nn.Sequential(
            torch.nn.Embedding(2 * REACH, hidden),
            torch.nn.Flatten(-2),
            torch.nn.Linear(HISTORY * hidden, 2 * REACH),
        )
        # These arrays share the parameters' memory, so a state that is loaded into them is the model's.
        self.weights = {name: tensor.numpy() for name, tensor in self.model.state_dict().items()}
        self.optimiser = torch.optim.Adam(self.model.parameters(), lr=0.02)
        self.batch, self.confidence, self.frozen = batch, confidence, False
        self.histories, self.lessons = {}, []

    def on_access(self, access):
        last_line, before = self.histories.get(access.ip, (access.line, (REACH,) * HISTORY))
        step = access.line - last_line
        label = REACH + (step if abs(step) < REACH else 0)
        steps = (*before[1:], label)
        self.histories[access.ip] = access.line, steps
        if not self.frozen:
            self._learn(before, label)
        with torch.no_grad():
            chance, best = self.model(torch.tensor(steps)).softmax(-1).max(-1)
        if chance > self.confidence and best != REACH:
            access.prefetch(access.line + int(best) - REACH)

    def _learn(self, steps, label):
        self.lessons.append((*steps, label))
        if len(self.lessons) == self.batch:
            lessons, self.lessons = torch.tensor(self.lessons), []
            self.optimiser.zero_grad()
            torch.nn.functional.cross_entropy(self.model(lessons[:, :-1]), lessons[:, -1]).backward()
            self.optimiser.step()
