"""The program's data structures, as a graph of loads. A link: one's value gives another's address."""

from corewise.jit import Ints, component, inline
from corewise.prefetchers.parts.counters import saturated
from corewise.prefetchers.parts.table import Table
from corewise.prefetchers.semantic.recent import ADDRESS_BITS, ADDRESS_MASK, KEY_BITS

LOADS, LINKS, LINK_WAYS, MOST_SOURCES = 128, 128, 8, 3
# Scales are in eighths, for vectors of bits.
SCALE_SHIFT, MOST_SCALE = 3, (1 << 15) - 1
UNIT_SCALE = 1 << SCALE_SHIFT
TRUSTED, MOST_CONFIDENCE = 3, 7
STRIDE_BITS, SEEN_BITS, RUN_SHIFT, MOST_RUN = 14, 16, 4, 255


@inline
def scaled(value: int, scale: int, bits: int) -> int:
    return (value & (1 << bits) - 1) * scale >> SCALE_SHIFT


@component
class Loads:
    """A run is a stretch of one load's addresses that are a stride apart."""

    learned = ("table.tags", "keys", "sizes", "feeds", "sources")

    table: Table
    keys: Ints
    sizes: Ints
    addresses: Ints
    strides: Ints
    confidences: Ints
    runs: Ints
    mean_runs: Ints
    seen: Ints  # By the count of loads.
    feeds: Ints  # A bit for each link of its set that it feeds and that is trusted.
    sources: Ints

    def __init__(self) -> None:
        self.table, self.keys = Table(LOADS, ways=8, tag_bits=KEY_BITS), Ints(LOADS, KEY_BITS, signed=False)
        self.sizes, self.addresses = Ints(LOADS, 4, signed=False), Ints(LOADS, ADDRESS_BITS, signed=False)
        self.strides, self.confidences = Ints(LOADS, STRIDE_BITS), Ints(LOADS, 2, signed=False)
        self.runs = Ints(LOADS, MOST_RUN.bit_length(), signed=False)
        self.mean_runs = Ints(LOADS, MOST_RUN.bit_length() + RUN_SHIFT, signed=False)
        self.seen, self.feeds = Ints(LOADS, SEEN_BITS, signed=False), Ints(LOADS, LINK_WAYS, signed=False)
        self.sources = Ints(LOADS * MOST_SOURCES, LINKS.bit_length(), fill=-1)

    @inline
    def end_run(self, load: int) -> None:
        self.mean_runs[load] += (self.runs[load] << RUN_SHIFT) - self.mean_runs[load] >> 3
        self.runs[load] = 1

    @inline
    def usual_run(self, load: int) -> int:
        return self.mean_runs[load] + (1 << RUN_SHIFT - 1) >> RUN_SHIFT


@component
class Links:
    """address = base + scale * (the low `bits` of the value). Its producer picks a link's set.

    If the address starts a run, the value `bound` items after the producer's may give the run's end.
    """

    # Bases are not among them: they follow the program's arrays wherever those move.
    learned = (
        "producers",
        "consumers",
        "scales",
        "bits",
        "lags",
        "confidences",
        "bounds",
        "bound_confidences",
    )

    frozen: bool
    loads: Loads
    producers: Ints
    consumers: Ints
    bases: Ints
    scales: Ints
    bits: Ints
    lags: Ints  # How often the producer runs again before its value is used.
    confidences: Ints  # Zero if it is free.
    bounds: Ints
    bound_confidences: Ints

    def __init__(self, loads: Loads) -> None:
        self.loads = loads
        self.producers, self.consumers = (
            Ints(LINKS, (LOADS - 1).bit_length(), signed=False) for _ in range(2)
        )
        self.bases = Ints(LINKS, ADDRESS_BITS, signed=False)
        self.scales = Ints(LINKS, MOST_SCALE.bit_length(), signed=False)
        self.bits, self.lags = Ints(LINKS, 6, signed=False), Ints(LINKS, 2, signed=False)
        self.confidences = Ints(LINKS, MOST_CONFIDENCE.bit_length(), signed=False)
        self.bounds, self.bound_confidences = Ints(LINKS, 3), Ints(LINKS, 2, signed=False)

    @inline
    def first_of(self, producer: int) -> int:
        return (producer ^ producer >> 4) * LINK_WAYS % LINKS

    @inline
    def target(self, link: int, value: int) -> int:
        return self.bases[link] + scaled(value, self.scales[link], self.bits[link]) & ADDRESS_MASK

    @inline
    def bound(self, link: int) -> int:
        return self.bounds[link] if self.bound_confidences[link] > 1 else 0

    def add(self, producer: int, consumer: int) -> int:
        """A link to fill in, or -1 while those in its way have more confidence, of which they lose some."""
        sources, first = self.loads.sources, self.first_of(producer)
        place = consumer * MOST_SOURCES
        for at in range(consumer * MOST_SOURCES, (consumer + 1) * MOST_SOURCES):
            if self._strength(sources[at], producer) < self._strength(sources[place], producer):
                place = at
        link = first
        for other in range(first, first + LINK_WAYS):
            if self.confidences[other] < self.confidences[link]:
                link = other
        if sources[place] >= 0:
            self.trust(sources[place], -2)
        if sources[place] < 0 and self.confidences[link]:
            self.trust(link, -2)
        if sources[place] >= 0 or self.confidences[link]:
            return -1
        sources[place], self.producers[link], self.consumers[link] = link, producer, consumer
        self.confidences[link], self.bound_confidences[link] = TRUSTED - 1, 0
        return link

    def trust(self, link: int, change: int) -> None:
        if self.frozen:
            return
        confidence = self.confidences[link] = saturated(self.confidences[link] + change, MOST_CONFIDENCE)
        loads, producer, bit = self.loads, self.producers[link], 1 << link % LINK_WAYS
        loads.feeds[producer] = loads.feeds[producer] & ~bit | bit * (confidence >= TRUSTED)
        if confidence == 0:
            loads.sources[loads.sources.find(link, self.consumers[link] * MOST_SOURCES, MOST_SOURCES)] = -1

    def forget(self, load: int) -> None:
        for at in range(load * MOST_SOURCES, (load + 1) * MOST_SOURCES):
            if self.loads.sources[at] >= 0:
                self.trust(self.loads.sources[at], -MOST_CONFIDENCE)
        for link in range(self.first_of(load), self.first_of(load) + LINK_WAYS):
            if self.confidences[link] and self.producers[link] == load:
                self.trust(link, -MOST_CONFIDENCE)

    def _strength(self, link: int, producer: int) -> int:
        """A consumer has one link from each producer, so that one makes way first."""
        return 0 if link < 0 else -1 if self.producers[link] == producer else self.confidences[link]
