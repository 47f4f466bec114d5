"""The paper's CST: the deltas that are too far to have an action of their own."""

from corewise.jit import component
from corewise.learning.hashing import mix
from corewise.learning.temporal_difference import moved_towards
from corewise.prefetchers.parts.links import NO_LINK, Links
from corewise.prefetchers.sarsa_dqn.decisions import FIRST_LINK, LINK_BITS, LINKS, Decisions
from corewise.prefetchers.sarsa_dqn.rewards import Rewards

RATE = 1 / 8
# An entry with a link this good is not given up to another state, only worn down by it.
WORTH_KEEPING, WEAR = 0.2, 0.03


@component
class FarLinks:
    table: Links

    def __init__(self, entries: int) -> None:
        self.table = Links(entries, LINKS, LINK_BITS, score_bits=8)

    def offer(self, decisions: Decisions, slot: int) -> None:
        table, key, offered = self.table, _key(decisions, slot), 0
        if table.entries and table.owns(key):
            first = table.first_link(key)
            for place in range(slot * LINKS, (slot + 1) * LINKS):
                link = table.best(first, offered)
                if link >= 0:
                    decisions.links[place], decisions.link_scores[place] = (
                        table.deltas[link],
                        table.score(link),
                    )
                    offered |= 1 << link - first

    def learn(self, decisions: Decisions, slot: int, rewards: Rewards) -> None:
        table, key = self.table, _key(decisions, slot)
        if not table.entries or not (table.owns(key) or (rewards.new_link != NO_LINK and self._contest(key))):
            return
        first = table.first_link(key)
        for rank in range(LINKS):
            delta = decisions.links[slot * LINKS + rank]
            link = table.find(first, delta)
            if delta != NO_LINK and link >= 0:
                table.set_score(link, moved_towards(table.score(link), rewards.of(FIRST_LINK + rank), RATE))
        weakest = table.weakest(first)
        if (
            rewards.new_link != NO_LINK
            and table.score(weakest) < 0
            and table.find(first, rewards.new_link) < 0
        ):
            table.put(weakest, rewards.new_link, 0.0)

    def _contest(self, key: int) -> bool:
        table, first = self.table, self.table.first_link(key)
        best = table.best(first)
        if best < 0 or table.score(best) < WORTH_KEEPING:
            table.claim(key)
            return True
        for link in range(first, first + LINKS):
            table.set_score(link, table.score(link) - WEAR)
        return False


def _key(decisions: Decisions, slot: int) -> int:
    return mix(mix(2, decisions.ips[slot]), decisions.deltas[slot])
