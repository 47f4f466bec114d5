"""A whole machine, put together from its settings, that can be run a stretch at a time."""

from collections.abc import Sequence
from copy import copy
from functools import reduce
from typing import NamedTuple

from corewise.errors import InputError
from corewise.jit import compiled
from corewise.machine.bookings import Slots
from corewise.machine.config import LevelName, MachineConfig
from corewise.machine.core.front_end import FrontEnd
from corewise.machine.core.load_store import LoadStore
from corewise.machine.core.pipeline import Pipeline
from corewise.machine.core.ticks import TICK_BITS
from corewise.machine.ledger import WARM_UP_ISSUER, Ledger
from corewise.machine.memory.cache import Cache
from corewise.machine.memory.dram import Dram
from corewise.machine.memory.frames import Frames
from corewise.machine.memory.level import Level, Observer
from corewise.machine.memory.tlb import FirstTlb, SharedTlb
from corewise.machine.memory.walker import Walker
from corewise.machine.moment import Moment
from corewise.machine.prefetcher import Placement, Prefetcher
from corewise.machine.prefetching.attachment import Attachment
from corewise.machine.prefetching.contents import Contents
from corewise.machine.prefetching.relays import Both, InstructionMisses
from corewise.machine.prefetching.requests import Requests
from corewise.traces.trace import Batch, Part, Trace


class Installed(NamedTuple):
    name: str
    prefetcher: Prefetcher
    placement: Placement

    def parts_from(self, trace: Trace) -> frozenset[Part]:
        if missing := sorted(self.prefetcher.needs - trace.parts):
            raise InputError(
                f"{trace.name}: has no {' or '.join(missing)}, without which {self.name} cannot work"
            )
        return (self.prefetcher.needs | self.prefetcher.uses) & trace.parts


class Machine:
    """One core and its way to memory. It shares the LLC and DRAM of `beside`, which has not yet run."""

    def __init__(
        self,
        config: MachineConfig,
        trace: Trace,
        installed: Sequence[Installed] = (),
        seed: int = 0,
        core: int = 0,
        beside: Machine | None = None,
    ) -> None:
        self.installed = list(installed)
        _check(config, self.installed)
        self.ledger = Ledger()
        # A copy has the same banks, buses and queues, and counters of its own.
        self.dram: Dram = copy(beside.dram) if beside else Dram(config.dram)
        shared = beside.caches.get("llc") if beside else None
        self.caches: dict[LevelName, Cache] = self._data_caches(
            config, shared and shared.view_for(core, self.dram, self.ledger)
        )
        l1d, below_l1 = [*self.caches.values(), self.dram][:2]
        assert isinstance(l1d, Cache)
        self.l1i = Cache(config.l1i, below_l1, self.ledger)
        self.stlb = SharedTlb(config.stlb, Walker(config.paging, l1d, Frames(seed, core)))
        self.itlb, self.dtlb = FirstTlb(config.itlb, self.stlb), FirstTlb(config.dtlb, self.stlb)
        self.parts = [each.parts_from(trace) for each in self.installed]
        self.pipeline = Pipeline(
            config.core,
            FrontEnd(config, self.itlb, self.l1i, Moment()),
            LoadStore(config, self.dtlb, l1d),
            Contents(frozenset().union(*self.parts), trace.image),
        )
        self.attachments = self._attach(config)

    @property
    def instructions(self) -> int:
        return self.pipeline.instructions

    @property
    def cycles(self) -> int:
        return self.pipeline.retire_tick >> TICK_BITS

    @property
    def left_in_batch(self) -> int:
        return len(self.pipeline.entries) - self.pipeline.position

    def start(self, batch: Batch) -> None:
        self.pipeline.start(batch)
        self.pipeline.contents.start(batch)

    def run(self, instructions: int) -> None:
        """Simulate that many more instructions of the batch. Where a run pauses never changes it."""
        pipeline = self.pipeline
        stop = pipeline.position + instructions
        while pipeline.position < stop:
            compiled(pipeline.run)(stop)
            if pipeline.page_table.crowded:
                pipeline.page_table.grow()

    def _data_caches(self, config: MachineConfig, llc: Cache | None) -> dict[LevelName, Cache]:
        caches: dict[LevelName, Cache] = {}
        below: Level = self.dram
        reserved = sum(each.prefetcher.reserved_ways for each in self.installed)
        for level, cache_config in reversed(config.data_caches.items()):
            if not 0 <= reserved < cache_config.ways:
                raise InputError(f"cannot reserve {reserved} of the {cache_config.ways} ways of the {level}")
            below = caches[level] = llc or Cache(cache_config, below, self.ledger, reserved)
            reserved, llc = 0, None
        return dict(reversed(caches.items()))

    def _attach(self, config: MachineConfig) -> list[Attachment]:
        queues = {level: Slots(cache.prefetch_queue_entries) for level, cache in config.data_caches.items()}
        attachments = []
        for issuer, (each, parts) in enumerate(zip(self.installed, self.parts, strict=True), 1):
            level = each.placement.level
            requests = Requests(
                issuer,
                is_virtual=each.placement.addresses == "virtual",
                parts=parts,
                caches=list(self.caches.values())[list(self.caches).index(level) :],
                queue=queues[level],
                stlb=self.stlb,
                dram=self.dram,
                contents=self.pipeline.contents,
            )
            attachments.append(
                Attachment(each.prefetcher, each.placement, parts, requests, self.pipeline.moment)
            )
        for cache in self.caches.values():
            if observers := [each for each in attachments if each.requests.cache is cache]:
                cache.observed, cache.observer = True, _together(observers)
        beside = [
            InstructionMisses(attachment)
            for attachment, each in zip(attachments, self.installed, strict=True)
            if each.placement.fetches and each.placement.level == "l1d"
        ]
        if beside:
            self.l1i.observed, self.l1i.observer = True, _together(beside)
        if observers := [each for each in attachments if each.sees_values]:
            self.pipeline.value_observer = _together(observers)
        self.pipeline.watched = bool(attachments)
        return attachments


def _together(observers: Sequence[Observer]) -> Observer:
    return reduce(Both, observers)


def _check(config: MachineConfig, installed: list[Installed]) -> None:
    if len(installed) >= WARM_UP_ISSUER:
        raise InputError(f"a machine takes at most {WARM_UP_ISSUER - 1} prefetchers")
    for each in installed:
        if each.placement.level not in config.data_caches:
            raise InputError(f"{each.name}: this machine has no {each.placement.level}")
