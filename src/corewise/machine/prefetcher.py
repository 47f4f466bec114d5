"""The prefetcher interface. docs/writing-a-prefetcher.md is its manual."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from corewise.jit import component, interface
from corewise.machine.config import LevelName
from corewise.traces.trace import Part

Presets = dict[str, dict[str, Any]]

HOOKS = ("on_access", "on_fill", "on_evict", "on_value", "on_commit", "on_reply")


@dataclass(frozen=True)
class Placement:
    """Where a prefetcher sits and what it sees. "misses" includes first uses of prefetched lines.

    With `fetches`, one at the L1D also sees the misses of the instruction cache beside it.
    """

    level: LevelName = "l1d"
    addresses: Literal["virtual", "physical"] = "virtual"
    trigger: Literal["all", "misses"] = "all"
    stores: bool = False
    fetches: bool = False


@interface
class MachineView:
    """What an event forwards to the machine, which answers for the event's cycle."""

    def request(self, line: int, levels_down: int) -> bool:
        raise NotImplementedError

    def note_shadow(self, line: int) -> None:
        raise NotImplementedError

    def mshr_occupancy(self) -> float:
        raise NotImplementedError

    def queue_occupancy(self) -> float:
        raise NotImplementedError

    def dram_utilisation(self) -> float:
        raise NotImplementedError

    def is_resident(self, line: int) -> bool:
        raise NotImplementedError

    def latest_value(self) -> int:
        raise NotImplementedError

    def read(self, byte_address: int, size: int) -> int:
        raise NotImplementedError


@component
class Event:
    """`line` is a byte address divided by 64, virtual or physical as the placement says."""

    line: int
    cycle: int
    instructions: int
    machine: MachineView

    def __init__(self, machine: MachineView) -> None:
        self.machine = machine

    def prefetch(self, line: int, levels_down: int = 0) -> bool:
        """Ask for a line, in this cache or in one below it. False means that the request was dropped."""
        return self.machine.request(line, levels_down)

    def shadow(self, line: int) -> None:
        """Record a prediction without sending it."""
        self.machine.note_shadow(line)


@component
class Access(Event):
    ip: int
    byte_address: int
    issue_cycle: int  # When the core executed it, before any translation. For a fetch, of the look-up.
    virtual_line: int
    physical_line: int
    is_store: bool
    is_fetch: bool  # Of instructions.
    is_prefetch: bool  # From a cache above.
    hit: bool  # The line is here, or on its way.
    first_use: bool  # Of a prefetched line.
    late: bool  # The line is still on its way.
    branches: int  # The last 32 conditional outcomes, the latest in the lowest bit.
    # Which of the optional parts that the prefetcher asked for the trace has.
    has_values: bool
    has_registers: bool
    has_hints: bool
    # Zero without "registers".
    base: int
    index: int
    # Zero without "hints".
    displacement: int
    form: int
    site: int


@component
class Fill(Event):
    latency_cycles: int
    was_prefetch: bool


@component
class Eviction(Event):
    unused_prefetch: bool


@component
class Value(Event):
    """A load's data, when they reach the core."""

    ip: int
    byte_address: int
    value: int


@component
class Commit(Event):
    """A load in program order, once it and all before it have their data. Also a store that has missed."""

    ip: int
    byte_address: int
    value: int
    size: int
    is_store: bool
    missed: bool  # In the prefetcher's cache, or it was the first use of a prefetched line.


@component
class Reply(Event):
    """The line that this prefetcher asked for is where it was to go, or was found on the way."""

    levels_down: int
    latency_cycles: int
    redundant: bool
    from_memory: bool


@interface
class Prefetcher:
    """Subclass it, add `@component`, and define the hooks that you need.

    The parameters of `__init__` are the prefetcher's settings. One named `seed` gets the run's seed.
    """

    placement: ClassVar[Placement] = Placement()
    # Optional parts of a trace: it is refused without `needs`, and given `uses` where they exist.
    needs: ClassVar[frozenset[Part]] = frozenset()
    uses = frozenset[Part]()
    # Named bundles of settings, which `preset=NAME` chooses.
    presets: ClassVar[Presets] = {}
    # The fields that hold what it has learned, as dotted names. It leaves them alone while `frozen`.
    learned: ClassVar[tuple[str, ...]] = ()

    @property
    def reserved_ways(self) -> int:
        """The ways of the last-level cache that hold this prefetcher's tables instead of data."""
        return 0

    def on_access(self, access: Access) -> None:
        pass

    def on_fill(self, fill: Fill) -> None:
        pass

    def on_evict(self, eviction: Eviction) -> None:
        pass

    def on_value(self, load: Value) -> None:
        pass

    def on_commit(self, commit: Commit) -> None:
        pass

    def on_reply(self, reply: Reply) -> None:
        pass
