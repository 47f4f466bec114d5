from corewise.jit import component
from corewise.learning.hashing import Random
from corewise.machine.prefetcher import Access, Commit, Placement, Prefetcher, Reply
from corewise.prefetchers.parts.ablation import left_out
from corewise.prefetchers.parts.limits import Degree, Discount, Entries, Fraction, Price
from corewise.prefetchers.semantic.accounts import Accounts
from corewise.prefetchers.semantic.discovery import Discovery
from corewise.prefetchers.semantic.footprints import Footprints
from corewise.prefetchers.semantic.graph import Links, Loads
from corewise.prefetchers.semantic.learner import Learner
from corewise.prefetchers.semantic.orders import Orders
from corewise.prefetchers.semantic.roots import Roots
from corewise.prefetchers.semantic.strides import Strides
from corewise.prefetchers.semantic.walker import Walker

KINDS = "strides", "footprints", "indices", "pointers", "ranges", "chains"


@component
class Semantic(Prefetcher):
    """A Sarsa learner whose actions are ways to compute an address, from misses and from loaded values.

    Misses propose strides and footprints. Committed loads reveal links, by which one load's value gives
    another's address, and a walker follows those through memory. For each load, pattern and link the
    learner chooses whether to act, how far ahead and into which cache. It is rewarded with the wait saved,
    up to `memory_cycles`. An unused line from DRAM costs `idle_price` times that, and `busy_price` times
    that more with the bus full. `without` switches kinds of action off, as in "strides/chains".
    """

    placement = Placement(trigger="misses", stores=True, fetches=True)
    uses = frozenset({"values", "memory"})
    learned = ("learner", "strides", "footprints", "walker.loads", "walker.links")

    frozen: bool
    has_strides: bool
    has_footprints: bool
    learner: Learner
    accounts: Accounts
    orders: Orders
    strides: Strides
    footprints: Footprints
    walker: Walker
    discovery: Discovery

    def __init__(
        self,
        alpha: Fraction = 1 / 64,
        gamma: Discount = 0.9,
        epsilon: Fraction = 0.01,
        memory_cycles: Entries = 256,
        idle_price: Price = 0.15,
        busy_price: Price = 2.5,
        in_flight: Degree = 48,
        near_in_flight: Degree = 8,
        without: str = "",
        seed: int = 0,
    ) -> None:
        kinds, random = set(KINDS) - left_out(without, "kind of action", KINDS), Random(seed)
        self.has_strides, self.has_footprints = "strides" in kinds, "footprints" in kinds
        if not kinds & {"indices", "pointers"}:
            self.uses = frozenset()
        self.learner = learner = Learner(alpha, gamma, epsilon, random)
        self.accounts = Accounts(learner, memory_cycles, idle_price, busy_price)
        self.orders = orders = Orders(self.accounts, in_flight, near_in_flight)
        self.strides, self.footprints = Strides(learner, orders), Footprints(learner, orders, random)
        self.walker = Walker(learner, orders, Links(Loads()), "chains" in kinds, "ranges" in kinds)
        self.discovery = Discovery(Roots(self.walker), random, "indices" in kinds, "pointers" in kinds)

    def on_access(self, access: Access) -> None:
        self.accounts.on_miss(access)
        if self.has_strides and not access.is_fetch:
            self.strides.on_miss(access)
        if self.has_footprints:
            self.footprints.on_miss(access)
        self.orders.send(access.machine, access.cycle)

    def on_commit(self, commit: Commit) -> None:
        self.discovery.on_commit(commit)
        self.walker.work(commit.machine)
        self.orders.send(commit.machine, commit.cycle)

    def on_reply(self, reply: Reply) -> None:
        self.accounts.on_reply(reply)
        self.orders.on_reply(reply)
        self.walker.wake(reply.line)
        self.walker.work(reply.machine)
        self.orders.send(reply.machine, reply.cycle)
