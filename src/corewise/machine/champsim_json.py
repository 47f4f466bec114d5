"""ChampSim's JSON configuration in our terms. A missing key has the value in ChampSim's sample file."""

import math
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from corewise.errors import InputError
from corewise.machine.config import LEVELS, CacheConfig, LevelName, MachineConfig, TlbConfig
from corewise.settings import Settings, validated

# The numbers that are divided or multiplied here. The others meet their limits in `MachineConfig`.
Count = Annotated[int, Field(ge=1, le=1 << 30)]
Clocks = Annotated[int, Field(ge=0, le=1 << 30)]
Rate = Annotated[float, Field(ge=1e-3, le=1e9)]


def _one_core(count: int) -> int:
    if count != 1:
        raise ValueError("describe one core: a mix has one for each trace, and an LLC that grows with them")
    return count


def _only_item(value: Any) -> Any:
    if isinstance(value, list):
        _one_core(len(value))
    return value[0] if isinstance(value, list) else value


class Core(Settings):
    frequency: Rate = 4000
    ifetch_buffer_size: int = 64
    decode_buffer_size: int = 32
    dispatch_buffer_size: int = 32
    register_file_size: int = 128
    rob_size: int = 352
    lq_size: int = 128
    sq_size: int = 72
    fetch_width: int = 6
    decode_width: int = 6
    dispatch_width: int = 6
    dib_inorder_width: int = 5
    execute_width: int = 4
    lq_width: int = 2
    retire_width: int = 5
    mispredict_penalty: int = 1
    decode_latency: int = 1
    dispatch_latency: int = 1
    schedule_latency: int = 0
    execute_latency: int = 0
    branch_predictor: Literal["bimodal", "perceptron"] = "bimodal"
    btb: Literal["basic_btb"] = "basic_btb"
    # Accepted, but finer than the model.
    sq_width: int = 2
    scheduler_size: int = 128


class DecodedBuffer(Settings):
    window_size: Literal[16] = 16
    sets: int | None = None
    ways: int | None = None


class Cache(Settings):
    sets: int | None = None
    ways: int | None = None
    latency: int | None = None
    hit_latency: int | None = None
    fill_latency: int | None = None
    mshr_size: int | None = None
    pq_size: int | None = None
    wq_size: int | None = None
    max_tag_check: Count | None = None
    replacement: Literal["lru", "drrip"] = "lru"
    prefetcher: str = "no"
    virtual_prefetch: bool | None = None
    prefetch_activate: Literal["LOAD,PREFETCH"] = "LOAD,PREFETCH"
    prefetch_as_load: Literal[False] = False
    frequency: Rate | None = None
    # Accepted, but finer than the model.
    rq_size: int | None = None
    max_fill: int | None = None

    def as_tlb(self, usual: TlbConfig) -> dict[str, Any]:
        total = usual.lookup_cycles + usual.fill_cycles if self.latency is None else max(self.latency, 2)
        fill = (total + 1) // 2 if self.fill_latency is None else self.fill_latency
        lookup = total - fill if self.hit_latency is None else self.hit_latency
        return _given(
            sets=self.sets, ways=self.ways, lookup_cycles=lookup, fill_cycles=fill, mshrs=self.mshr_size
        )

    def as_cache(self, usual: CacheConfig) -> dict[str, Any]:
        values = self.as_tlb(usual)
        ports = math.ceil(usual.lookups_per_cycle) if self.max_tag_check is None else self.max_tag_check
        # A look-up of n cycles holds its port for n + 1.
        lookup = max(values["lookup_cycles"], 1)
        return values | _given(
            lookups_per_cycle=round(ports * lookup / (lookup + 1), 3),
            prefetch_queue_entries=self.pq_size,
            replacement=self.replacement,
        )


class CacheWithoutPrefetcher(Cache):
    prefetcher: Literal["no", "no_instr"] = "no"


class Tlb(CacheWithoutPrefetcher):
    replacement: Literal["lru"] = "lru"


class Walker(Settings):
    pscl2_set: int = 4
    pscl2_way: int = 8
    pscl3_set: int = 2
    pscl3_way: int = 4
    pscl4_set: int = 1
    pscl4_way: int = 4
    pscl5_set: int = 1
    pscl5_way: int = 2
    # Accepted, but finer than the model.
    rq_size: int = 16
    mshr_size: int = 5
    max_read: int = 2
    max_write: int = 2


class PhysicalMemory(Settings):
    data_rate: Rate = 3200
    channels: int = 1
    ranks: Count = 1
    bankgroups: Count = 8
    banks: Count = 4
    bank_rows: Count = 65536
    bank_columns: Count = 1024
    channel_width: Count = 8
    wq_size: int = 64
    column: Clocks = Field(default=24, alias="tCAS")
    activate: Clocks = Field(default=24, alias="tRCD")
    precharge: Clocks = Field(default=24, alias="tRP")
    row_active: Clocks = Field(default=52, alias="tRAS")
    refresh_period: Rate = 32
    refreshes_per_period: Count = 8192
    # Accepted, but finer than the model.
    rq_size: int = 64

    def as_dram(self, core_megahertz: float) -> dict[str, Any]:
        transfer = core_megahertz / self.data_rate
        clock, banks = 2 * transfer, self.bankgroups * self.banks
        gigabits = 8 * self.bank_rows * self.bank_columns * banks / 2**30
        refresh_microseconds = int(1000 * self.refresh_period / self.refreshes_per_period)
        return {
            "channels": self.channels,
            "banks": self.ranks * banks,
            "row_lines": self.bank_columns * self.channel_width // 64,
            "column_cycles": round(self.column * clock),
            "activate_cycles": round(self.activate * clock),
            "precharge_cycles": round(self.precharge * clock),
            "burst_cycles": round(64 / self.channel_width * transfer, 3),
            "turnaround_cycles": round(self.row_active * clock),
            "refresh_interval_cycles": round(refresh_microseconds * core_megahertz),
            "refresh_cycles": round(math.sqrt(gigabits) * self.row_active * clock),
            "write_queue_entries": self.wq_size,
        }


class VirtualMemory(Settings):
    pte_page_size: Literal[4096] = 4096
    num_levels: Literal[5] = 5
    minor_fault_penalty: int = 200
    # Pages are always scattered, by the run's own seed.
    randomization: int = 1


class Configuration(Settings):
    executable_name: str = ""
    heartbeat_frequency: int = 0
    block_size: Literal[64] = 64
    page_size: Literal[4096] = 4096
    num_cores: Annotated[int, AfterValidator(_one_core)] = 1
    ooo_cpu: Annotated[Core, BeforeValidator(_only_item)] = Core()
    DIB: DecodedBuffer = DecodedBuffer()
    L1I: CacheWithoutPrefetcher = CacheWithoutPrefetcher()
    L1D: Cache = Cache()
    L2C: Cache = Cache()
    LLC: Cache = Cache()
    ITLB: Tlb = Tlb()
    DTLB: Tlb = Tlb()
    STLB: Tlb = Tlb()
    PTW: Walker = Walker()
    physical_memory: PhysicalMemory = PhysicalMemory()
    virtual_memory: VirtualMemory = VirtualMemory()


_OUR_NAMES = {"spp_dev": "spp"}


def translated(
    content: dict[str, Any], source: str, usual: MachineConfig
) -> tuple[dict[str, Any], dict[LevelName, str], set[LevelName]]:
    """The changes to `usual`, the `champsim` preset; each level's prefetcher; and the virtual levels."""
    given = validated(Configuration, content, source)
    core, walker = given.ooo_cpu, given.PTW.model_dump()
    data = dict(zip(LEVELS, (given.L1D, given.L2C, given.LLC), strict=True))
    if any(isinstance(part, Cache) and part.frequency not in (None, core.frequency) for _, part in given):
        raise InputError(f"{source}: frequency: every cache must run at the core's frequency")
    changes = {
        "core": _given(
            fetch_width=core.fetch_width,
            dispatch_width=min(core.decode_width, core.dib_inorder_width, core.dispatch_width),
            execute_width=core.execute_width,
            load_width=min(core.lq_width, max((given.L1D.max_tag_check or 2) // 2, 1)),
            retire_width=core.retire_width,
            front_end_entries=core.ifetch_buffer_size + core.decode_buffer_size + core.dispatch_buffer_size,
            rob_entries=core.rob_size,
            load_queue_entries=core.lq_size,
            store_queue_entries=core.sq_size,
            write_buffer_entries=given.L1D.wq_size,
            registers=core.register_file_size,
            decode_cycles=core.decode_latency + core.dispatch_latency + max(core.schedule_latency - 1, 0),
            execute_cycles=max(core.execute_latency, 1),
            mispredict_cycles=core.mispredict_penalty,
            predictor=core.branch_predictor,
        ),
        "decoded_buffer": _given(sets=given.DIB.sets, ways=given.DIB.ways),
        "l1i": given.L1I.as_cache(usual.l1i),
        **{str(level): cache.as_cache(usual.data_caches[level]) for level, cache in data.items()},
        "itlb": given.ITLB.as_tlb(usual.itlb),
        "dtlb": given.DTLB.as_tlb(usual.dtlb),
        "stlb": given.STLB.as_tlb(usual.stlb),
        "paging": {
            "first_touch_cycles": given.virtual_memory.minor_fault_penalty,
            "walk_caches": [
                {"sets": walker[f"pscl{n}_set"], "ways": walker[f"pscl{n}_way"]} for n in range(2, 6)
            ],
        },
        "dram": given.physical_memory.as_dram(core.frequency),
    }
    prefetchers = {
        level: _OUR_NAMES.get(cache.prefetcher, cache.prefetcher.replace("_", "-"))
        + ":addresses=physical" * (cache.virtual_prefetch is False)
        for level, cache in data.items()
        if cache.prefetcher != "no"
    }
    return changes, prefetchers, {level for level, cache in data.items() if cache.virtual_prefetch}


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
