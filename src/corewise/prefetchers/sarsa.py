from corewise.jit import Floats, Ints, component
from corewise.learning.exploration import EpsilonGreedy
from corewise.learning.hashing import Random
from corewise.learning.temporal_difference import Rule, TemporalDifference, moved_towards
from corewise.machine.prefetcher import Access, Placement, Prefetcher
from corewise.prefetchers.parts.bell import Bell
from corewise.prefetchers.parts.history import History
from corewise.prefetchers.parts.limits import (
    BranchBits,
    DeltaBits,
    Discount,
    Distance,
    Entries,
    Fraction,
    Levels,
    LinksPerEntry,
    Reward,
)
from corewise.prefetchers.parts.links import Links
from corewise.prefetchers.parts.predictions import Predictions
from corewise.prefetchers.parts.reducer import MERGE_CHANCE, Reducer
from corewise.prefetchers.parts.table import LINE_ADDRESS_BITS


@component
class Sarsa(Prefetcher):
    """Section 2 of Liang, Yuan and Chen (2019): Sarsa on a bounded list of state-action values.

    The list holds only states that were seen and actions that were taken. Each step takes one action,
    a delta, epsilon-greedily. When the bell's window has passed, the action's reward is known, and its
    value moves towards that plus the discounted value of the next step's action.

    Departures, where the paper is silent: the list is indexed by a hash of the state, with a few
    actions to a state; Peled's reducer picks how many of the attributes make the state, since with
    all eight few states recur; an exploring action repeats a recent distance, since a random
    address would never be used; it is a shadow prefetch, and so is any whose value is under
    `threshold`. The defaults are tuned.
    """

    placement = Placement(trigger="misses", stores=True)
    learned = ("values", "reducer")

    frozen: bool
    split_chance: float
    alpha: float
    threshold: float
    penalty: float
    bell: Bell
    history: History
    reducer: Reducer
    values: Links  # Scaled by 1 - gamma, which keeps them between -1 and 1.
    past_lines: Ints
    steps: Predictions
    rewards: Floats
    best_values: Floats
    exploration: EpsilonGreedy
    difference: TemporalDifference
    time: int

    def __init__(
        self,
        entries: Entries = 1024,
        actions: LinksPerEntry = 4,
        delta_bits: DeltaBits = 8,
        without: str = "",
        levels: Levels = 1,
        reducer_entries: Entries = 4096,
        split_chance: Fraction = 0.001,
        branch_bits: BranchBits = 4,
        target: Rule = "sarsa",
        alpha: Fraction = 0.05,
        gamma: Discount = 0.05,
        epsilon: Fraction = 0.01,
        threshold: Reward = 0.1,
        nearest: Distance = 0,
        peak: Distance = 30,
        farthest: Distance = 128,
        floor: Fraction = 0.3,
        early: Reward = 0.6,
        penalty: Fraction = 0.25,
        seed: int = 0,
    ) -> None:
        self.alpha, self.threshold, self.penalty = alpha, threshold, penalty
        self.bell, self.history = Bell(nearest, peak, farthest, floor, early), History(128, without)
        self.reducer = Reducer(self.history, reducer_entries, levels, branch_bits)
        self.uses, self.split_chance = self.history.parts, split_chance
        self.values = Links(entries, actions, delta_bits, score_bits=12)
        self.past_lines, self.steps = Ints(farthest, LINE_ADDRESS_BITS), Predictions(farthest, self.values)
        self.rewards, self.best_values = Floats(farthest), Floats(farthest)
        self.exploration = EpsilonGreedy(Random(seed), epsilon)
        self.difference = TemporalDifference(target, gamma)

    def on_access(self, access: Access) -> None:
        self.time += 1
        self.history.observe(access)
        step = self.steps.find(access.line)
        while step >= 0:
            self.rewards[step] = self.bell.rewards[self.steps.settle(step, self.time)]
            step = self.steps.find(access.line)
        if not self.frozen:
            self._learn(self.steps.oldest)
        self._act(access, self.reducer.context())

    def _learn(self, step: int) -> None:
        action, following = self.steps.link(step), self.steps.after(step)
        if action >= 0:
            reward = self.rewards[step] * (1 - self.difference.gamma)
            next_taken = self._value(self.steps.link(following))
            target = self.difference.target(reward, next_taken, self.best_values[following])
            self.values.set_score(action, moved_towards(self.values.score(action), target, self.alpha))

    def _act(self, access: Access, state: int) -> None:
        values, step = self.values, self.steps.oldest
        action = best = values.best(values.first_link(state)) if values.owns(state) else -1
        self.rewards[step], self.best_values[step] = -self.penalty, self._value(best)
        if not self.frozen:
            self._adapt(self._value(best))
            if self._value(best) <= 0 or self.exploration.explores():
                action = self._explore(state, access.line)
        self.past_lines[step] = access.line
        self.steps.add(access.line, action, self.time)
        if action >= 0 and values.score(action) > self.threshold:
            access.prefetch(access.line + values.deltas[action])
        elif action >= 0:
            access.shadow(access.line + values.deltas[action])

    def _adapt(self, best_value: float) -> None:
        """A state with no action worth taking is sometimes split, and more often merged."""
        if self.split_chance and best_value <= self.threshold:
            draw = self.exploration.random.uniform()
            if draw < self.split_chance + MERGE_CHANCE:
                self.reducer.adjust(1 if draw < self.split_chance else -1)

    def _explore(self, state: int, line: int) -> int:
        values, first = self.values, self.values.first_link(state)
        delta = line - self.past_lines[self.exploration.random.below(len(self.past_lines))]
        if not values.can_hold(delta):
            return -1
        if not values.owns(state):
            values.claim(state)
        action = values.find(first, delta)
        if action < 0:
            action = values.weakest(first)
            values.put(action, delta, 0.0)
        return action

    def _value(self, action: int) -> float:
        return self.values.score(action) if action >= 0 else 0.0
