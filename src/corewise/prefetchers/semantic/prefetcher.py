from corewise.jit import component
from corewise.learning.hashing import Random
from corewise.machine.prefetcher import Access, Commit, Placement, Prefetcher, Reply
from corewise.prefetchers.semantic.discovery import Discovery
from corewise.prefetchers.semantic.footprints import Footprints
from corewise.prefetchers.semantic.learner import Learner
from corewise.prefetchers.semantic.orders import Orders
from corewise.prefetchers.semantic.strides import Strides
from corewise.prefetchers.semantic.walker import Walker


@component
class Semantic(Prefetcher):
    """A Sarsa learner whose actions are ways to compute an address."""

    placement = Placement(trigger="misses", stores=True, fetches=True)
    uses = frozenset({"values", "memory"})

    use_strides: bool
    use_footprints: bool
    use_links: bool
    orders: Orders
    strides: Strides
    footprints: Footprints
    discovery: Discovery
    walker: Walker

    def __init__(self, alpha: float = 1 / 64, gamma: float = 0.9, epsilon: float = 0.02, effort: float = 1.0,
                 memory_cycles: int = 256, idle_price: float = 0.15, busy_price: float = 4.0, space: float = 8.0,
                 in_flight: int = 48, near: int = 8, busy_mshrs: float = 0.75, depth: int = 15, watched: int = 256, sure: int = 22, likely: int = 11, possible: int = 4, forced: int = 0, slow: float = 1/256, off: str = "", seed: int = 0) -> None:
        random = Random(seed)
        learner = Learner(alpha, gamma, epsilon, effort, random)
        self.orders = Orders(learner, memory_cycles, idle_price, busy_price, space, in_flight, near, busy_mshrs)
        self.strides, self.footprints = Strides(learner, self.orders), Footprints(learner, self.orders, random, watched, sure, likely, possible)
        self.walker = Walker(learner, self.orders, depth)
        self.walker.forced = forced
        learner.slow_alpha = slow
        self.discovery = Discovery(self.walker, random)
        self.use_strides, self.use_footprints, self.use_links = "s" not in off, "f" not in off, "l" not in off

    def on_access(self, access: Access) -> None:
        self.orders.on_miss(access)
        if self.use_strides and not access.is_fetch:
            self.strides.on_miss(access)
        if self.use_footprints:
            self.footprints.on_miss(access)
        self.orders.send(access.machine, access.cycle)

    def on_commit(self, commit: Commit) -> None:
        if self.use_links:
            self.discovery.on_commit(commit)
            self.walker.work(commit.machine)
        self.orders.send(commit.machine, commit.cycle)

    def on_reply(self, reply: Reply) -> None:
        self.orders.on_reply(reply)
        self.walker.wake(reply.line)
        self.walker.work(reply.machine)
        self.orders.send(reply.machine, reply.cycle)
