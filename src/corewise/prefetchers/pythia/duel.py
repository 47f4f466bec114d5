"""BertiGO's choice of when Pythia may prefetch."""

from corewise.jit import Ints, component
from corewise.machine.prefetcher import Access

NEVER, IP_AGREES, DELTA_AGREES, EITHER_AGREES, BOTH_AGREE, POLICIES = range(6)
SETS = 2048
UNDECIDED = -1
LEAST_SAVING = 0.04


@component
class Duel:
    """For the first `instructions`, each policy has a fifth of the sets. The one that misses least then
    takes them all, if it beats never prefetching by 4%. With no instructions there is no duel.
    """

    instructions: int
    accesses: Ints
    misses: Ints
    winner: int

    def __init__(self, instructions: int) -> None:
        self.instructions, self.winner = instructions, UNDECIDED
        counters = POLICIES if instructions else 0
        self.accesses, self.misses = Ints(counters, 40, signed=False), Ints(counters, 40, signed=False)

    def observe(self, access: Access) -> None:
        if self.instructions == 0 or self.winner != UNDECIDED:
            return
        self.accesses[self._policy(access.line)] += 1
        self.misses[self._policy(access.line)] += access.late or not access.hit
        if access.instructions >= self.instructions:
            best = NEVER
            for policy in range(POLICIES):
                if self._miss_rate(policy) < self._miss_rate(best):
                    best = policy
            saves = self._miss_rate(best) <= (1 - LEAST_SAVING) * self._miss_rate(NEVER)
            self.winner = best if saves else NEVER

    def allows(self, line: int, ip_agrees: bool, delta_agrees: bool) -> bool:
        """The flags say whether each feature, alone, would have chosen the action."""
        if self.instructions == 0:
            return True
        verdicts = False, ip_agrees, delta_agrees, ip_agrees or delta_agrees, ip_agrees and delta_agrees
        return verdicts[self._policy(line)]

    def _policy(self, line: int) -> int:
        return line % SETS % POLICIES if self.winner == UNDECIDED else self.winner

    def _miss_rate(self, policy: int) -> float:
        return self.misses[policy] / self.accesses[policy] if self.accesses[policy] else 1.0
