"""Builds the graph of loads from the program's own, and keeps it true."""

from corewise.jit import Ints, component, inline
from corewise.learning.hashing import Random, mix
from corewise.machine.prefetcher import Commit
from corewise.prefetchers.parts.counters import vote_for
from corewise.prefetchers.semantic.graph import (
    LINKS,
    LOADS,
    MOST_RUN,
    MOST_SOURCES,
    SEEN_BITS,
    STRIDE_BITS,
    Links,
    Loads,
    scaled,
)
from corewise.prefetchers.semantic.recent import ADDRESS_BITS, ADDRESS_MASK, RecentLoads, key_of
from corewise.prefetchers.semantic.roots import Roots
from corewise.prefetchers.semantic.solver import Solver
from corewise.traces.trace import LINE_BYTES

# In loads: how long the solver waits for a second address, and how long it rests.
PATIENCE, REST = 4096, 256
ADMISSION, MOST_FAILURES, RIVAL_BITS = 8, 7, 12
# A run may end at the value one after its start's, as in compressed rows, or two after, as in some vectors.
BOUNDS = 2


@component
class Discovery:
    """A load that misses, or that feeds a link, must explain each jump of its address by some link."""

    loads: Loads
    links: Links
    roots: Roots
    has_indices: bool
    has_pointers: bool
    random: Random
    recent: RecentLoads
    solver: Solver
    count: int
    studied: int
    next_study: int
    failures: Ints
    rival_bases: Ints  # A hash of the base that would have explained the latest mistake.
    run_links: Ints
    run_ends: Ints  # By each of the bounds that are tried.

    def __init__(self, roots: Roots, random: Random, has_indices: bool, has_pointers: bool) -> None:
        self.roots, self.links, self.loads, self.random = roots, roots.walker.links, roots.loads, random
        self.has_indices, self.has_pointers = has_indices, has_pointers
        self.recent = RecentLoads()
        self.solver, self.studied = Solver(self.recent), -1
        self.failures, self.rival_bases = Ints(LOADS, 3, signed=False), Ints(LINKS, RIVAL_BITS, signed=False)
        self.run_links = Ints(LOADS, LINKS.bit_length(), fill=-1)
        self.run_ends = Ints(LOADS * BOUNDS, ADDRESS_BITS, signed=False)

    @inline
    def on_commit(self, commit: Commit) -> None:
        key = key_of(commit.ip)
        load = self.loads.table.use(key) if commit.missed else self.loads.table.find(key)
        if load >= 0:
            self._observe(commit, load)
        elif commit.missed and not self.links.frozen and self.random.below(ADMISSION) == 0:
            self._allocate(key, commit.byte_address, commit.size)
        if not commit.is_store:
            self.recent.add(key, commit.byte_address, commit.value, commit.size)
            self.count += 1

    def _observe(self, commit: Commit, load: int) -> None:
        loads, step = self.loads, commit.byte_address - self.loads.addresses[load]
        if step == 0:
            return
        continues = step == loads.strides[load]
        if continues:
            loads.runs[load] = min(loads.runs[load] + 1, MOST_RUN)
        else:
            self._judge_bounds(load)
            self.run_links[load] = -1
            loads.end_run(load)
            if (commit.missed or loads.feeds[load]) and not self._is_explained(commit, load):
                self._study(commit.byte_address, load)
        if abs(step) < 1 << STRIDE_BITS - 1:
            vote_for(step, loads.strides, loads.confidences, load)
        loads.addresses[load], loads.seen[load] = commit.byte_address, self.count
        if loads.feeds[load]:
            link = self.run_links[load]
            bound = self.links.bound(link) if link >= 0 else 0
            self.roots.on_commit(
                commit, load, continues, self.run_ends[load * BOUNDS + bound - 1] if bound else 0
            )

    def _allocate(self, key: int, address: int, size: int) -> int:
        loads, load = self.loads, self.loads.table.insert(key)
        self.links.forget(load)
        loads.keys[load], loads.addresses[load], loads.sizes[load] = key, address, min(size, 8)
        loads.strides[load] = loads.confidences[load] = loads.mean_runs[load] = self.failures[load] = 0
        loads.runs[load], self.run_links[load] = 1, -1
        self.roots.greet(load)
        return load

    def _is_explained(self, commit: Commit, load: int) -> bool:
        """If not, a link whose producer has run since is blamed. The same mistake twice moves its base."""
        loads, links, recent = self.loads, self.links, self.recent
        since, mistaken, mistaken_value = (self.count - loads.seen[load]) % (1 << SEEN_BITS), -1, 0
        right, right_slot = -1, 0
        for at in range(load * MOST_SOURCES, (load + 1) * MOST_SOURCES):
            link = loads.sources[at]
            slot = recent.find(loads.keys[links.producers[link]], links.lags[link]) if link >= 0 else -1
            if slot < 0:
                continue
            if abs(commit.byte_address - links.target(link, recent.values[slot])) < LINE_BYTES:
                links.trust(link, 1)
                loads.table.use(loads.keys[links.producers[link]])
                # Links take turns to bound the run, until one does.
                if right < 0 or links.bound(link) or not (links.bound(right) or self.random.below(2)):
                    right, right_slot = link, slot
            elif recent.age_of(slot) < since or links.lags[link]:
                mistaken, mistaken_value = link, recent.values[slot]
        if right >= 0:
            if loads.confidences[load] > 1:
                self._note_bounds(commit, load, right, right_slot)
            return True
        if mistaken >= 0:
            base = commit.byte_address - scaled(mistaken_value, links.scales[mistaken], links.bits[mistaken])
            if self.rival_bases[mistaken] == mix(0, base) >> 32 - RIVAL_BITS:
                links.bases[mistaken] = base
                return True
            self.rival_bases[mistaken] = mix(0, base) >> 32 - RIVAL_BITS
            links.trust(mistaken, -1)
        return False

    def _note_bounds(self, commit: Commit, load: int, link: int, slot: int) -> None:
        address, size = self.recent.addresses[slot], self.recent.sizes[slot]
        self.run_links[load] = link
        for bound in range(1, BOUNDS + 1):
            value = commit.machine.read(address + bound * size, size)
            self.run_ends[load * BOUNDS + bound - 1] = self.links.target(link, value)

    @inline
    def _judge_bounds(self, load: int) -> None:
        link, stride = self.run_links[load], self.loads.strides[load]
        if link >= 0 and not self.links.frozen:
            right = 0
            for bound in range(1, BOUNDS + 1):
                short = self.run_ends[load * BOUNDS + bound - 1] - self.loads.addresses[load]
                if 0 < short < 2 * stride and (right == 0 or bound == self.links.bounds[link]):
                    right = bound
            vote_for(right, self.links.bounds, self.links.bound_confidences, link)

    def _study(self, address: int, load: int) -> None:
        """A load that the solver has failed on gets ever fewer turns."""
        if load == self.studied:
            if abs(address - self.solver.earlier_address) >= LINE_BYTES:
                self.studied, self.next_study = -1, self.count + REST
                self.failures[load] = min(self.failures[load] + 1, MOST_FAILURES)
                if self.solver.solve(address) and (
                    self.has_pointers if self.solver.is_pointer else self.has_indices
                ):
                    self._link(address, load)
        elif (
            self.count >= self.next_study
            and not self.links.frozen
            and self.random.below(1 << self.failures[load]) == 0
        ):
            self.studied, self.next_study = load, self.count + PATIENCE
            self.solver.remember(address)

    def _link(self, address: int, consumer: int) -> None:
        links, recent, solver = self.links, self.recent, self.solver
        key = recent.keys[solver.slot]
        self.loads.table.use(self.loads.keys[consumer])
        producer = self.loads.table.use(key)
        if producer < 0:
            producer = self._allocate(key, recent.addresses[solver.slot], recent.sizes[solver.slot])
        link = links.add(producer, consumer)
        if link >= 0:
            links.scales[link], links.bits[link], links.lags[link] = solver.scale, solver.bits, solver.lag
            links.bases[link] = (
                address - scaled(recent.values[solver.slot], solver.scale, solver.bits) & ADDRESS_MASK
            )
            self.failures[consumer] = max(self.failures[consumer] - 2, 0)
            self.roots.walker.greet(link)
