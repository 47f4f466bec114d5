"""Peled's context-states table: for each context, a few deltas ("links") and their scores."""

from corewise.jit import Ints, component, inline

NO_LINK = 0
TAG_BITS = 8


@component
class Links:
    """Direct-mapped by a 32-bit hash. Scores are fixed-point numbers from -1 to just under 1."""

    entries: int
    width: int
    farthest: int
    unit: float
    tags: Ints  # With a valid bit on top.
    deltas: Ints
    scores: Ints

    def __init__(self, entries: int, width: int, delta_bits: int, score_bits: int) -> None:
        self.entries, self.width = entries, width
        self.farthest, self.unit = (1 << delta_bits - 1) - 1, 1 << score_bits - 1
        self.tags = Ints(entries, bits=TAG_BITS + 1, signed=False)
        self.deltas, self.scores = Ints(entries * width, delta_bits), Ints(entries * width, score_bits)

    @inline
    def first_link(self, key: int) -> int:
        """Of the entry that the key maps to, whoever owns it."""
        return self.entry(key) * self.width

    @inline
    def owns(self, key: int) -> bool:
        return self.tags[self.entry(key)] == _tag(key)

    def claim(self, key: int) -> None:
        self.tags[self.entry(key)] = _tag(key)
        for link in range(self.first_link(key), self.first_link(key) + self.width):
            self.put(link, NO_LINK, -1.0)

    @inline
    def can_hold(self, delta: int) -> bool:
        return delta != NO_LINK and abs(delta) <= self.farthest

    @inline
    def find(self, first: int, delta: int) -> int:
        return self.deltas.find(delta, first, self.width)

    def weakest(self, first: int) -> int:
        return self.scores.find(self.scores.minimum(first, self.width), first, self.width)

    def best(self, first: int, passed_over: int = 0) -> int:
        """The link of highest score, or -1. `passed_over` has a bit for each link to leave out."""
        best = -1
        for link in range(first, first + self.width):
            open_link = self.deltas[link] != NO_LINK and not passed_over >> link - first & 1
            if open_link and (best < 0 or self.scores[link] > self.scores[best]):
                best = link
        return best

    @inline
    def score(self, link: int) -> float:
        return self.scores[link] / self.unit

    @inline
    def set_score(self, link: int, score: float) -> None:
        above_least = max(0.0, min(2 * self.unit - 1, (score + 1) * self.unit + 0.5))
        self.scores[link] = int(above_least) - int(self.unit)

    def put(self, link: int, delta: int, score: float) -> None:
        self.deltas[link] = delta
        self.set_score(link, score)

    @inline
    def entry(self, key: int) -> int:
        return key * self.entries >> 32


@inline
def _tag(key: int) -> int:
    return key & (1 << TAG_BITS) - 1 | 1 << TAG_BITS
