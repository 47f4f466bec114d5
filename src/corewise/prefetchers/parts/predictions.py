"""Peled's prefetch queue: the latest predictions, each waiting to be told whether it was used."""

from corewise.jit import Ints, component
from corewise.prefetchers.parts.links import Links
from corewise.prefetchers.parts.table import LINE_ADDRESS_BITS

SETTLED = -1
_TIME_BITS = 16


@component
class Predictions:
    """A ring. `oldest` is the slot that the next prediction will take."""

    links: Links
    oldest: int
    lines: Ints
    link_numbers: Ints
    deltas: Ints
    times: Ints

    def __init__(self, entries: int, links: Links) -> None:
        self.links = links
        self.lines = Ints(entries, LINE_ADDRESS_BITS, fill=SETTLED)
        self.link_numbers = Ints(entries, len(links.deltas).bit_length() + 1, fill=-1)
        self.deltas, self.times = Ints(entries, links.deltas.bits), Ints(entries, _TIME_BITS, signed=False)

    def add(self, line: int, link: int, time: int) -> None:
        """`link` is -1 for a step at which nothing was predicted."""
        slot, delta = self.oldest, self.links.deltas[link] if link >= 0 else 0
        self.lines[slot] = line + delta if link >= 0 else SETTLED
        self.link_numbers[slot], self.deltas[slot], self.times[slot] = link, delta, time
        self.oldest = self.after(slot)

    def after(self, slot: int) -> int:
        return slot + 1 if slot + 1 < len(self.lines) else 0

    def find(self, line: int) -> int:
        return self.lines.find(line, 0, len(self.lines))

    def settle(self, slot: int, time: int) -> int:
        """Stop waiting for a prediction. Returns its age."""
        self.lines[slot] = SETTLED
        return time - self.times[slot] & (1 << _TIME_BITS) - 1

    def link(self, slot: int) -> int:
        """The link that made a prediction, or -1 if another has taken its place."""
        link = self.link_numbers[slot]
        return link if link >= 0 and self.links.deltas[link] == self.deltas[slot] else -1
