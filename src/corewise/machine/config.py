"""The settings of a machine. Times are in core cycles; lines are 64 bytes and pages 4 KiB."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from corewise.settings import Settings

LevelName = Literal["l1d", "l2", "llc"]
LEVELS: tuple[LevelName, ...] = ("l1d", "l2", "llc")
MOST_LINES = 1 << 24
MOST_CORES = 8


def _power_of_two(number: int) -> int:
    if number & number - 1:
        raise ValueError(f"{number} is not a power of two")
    return number


Width = Annotated[int, Field(ge=1, le=64)]
Entries = Annotated[int, Field(ge=1, le=4096)]
QueueEntries = Annotated[int, Field(ge=8, le=4096)]
Cycles = Annotated[int, Field(ge=0, le=10**6)]
PowerOfTwo = Annotated[int, Field(ge=1, le=MOST_LINES), AfterValidator(_power_of_two)]
# TOML has no null, so `llc = false` leaves a level out.
_ABSENT_IF_FALSE = BeforeValidator(lambda value: None if value is False else value)


class CoreConfig(Settings):
    fetch_width: Width
    dispatch_width: Width
    execute_width: Width
    load_width: Width
    retire_width: Width
    front_end_entries: Entries
    rob_entries: Entries
    load_queue_entries: QueueEntries
    store_queue_entries: QueueEntries
    write_buffer_entries: Entries
    registers: QueueEntries
    decode_cycles: Cycles
    execute_cycles: Cycles
    mispredict_cycles: Cycles
    predictor: Literal["bimodal", "perceptron"]


class TableConfig(Settings):
    sets: PowerOfTwo
    ways: Entries

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.sets * self.ways > MOST_LINES:
            raise ValueError(f"sets times ways is past the limit of {MOST_LINES:,}")
        return self


class TlbConfig(TableConfig):
    lookup_cycles: Cycles
    fill_cycles: Cycles
    mshrs: Entries


class CacheConfig(TlbConfig):
    lookups_per_cycle: Annotated[float, Field(ge=0.01, le=64)]
    prefetch_queue_entries: Annotated[int, Field(ge=0, le=4096)]
    replacement: Literal["lru", "drrip"] = "lru"


class PagingConfig(Settings):
    first_touch_cycles: Cycles
    walk_caches: Annotated[list[TableConfig], Field(min_length=4, max_length=4)]


class DramConfig(Settings):
    channels: Annotated[PowerOfTwo, Field(le=8)]
    banks: Annotated[PowerOfTwo, Field(le=1024)]
    row_lines: PowerOfTwo
    controller_cycles: Cycles
    column_cycles: Cycles
    activate_cycles: Cycles
    precharge_cycles: Cycles
    burst_cycles: Annotated[float, Field(ge=0.1, le=10**4)]
    turnaround_cycles: Cycles
    refresh_interval_cycles: Cycles
    refresh_cycles: Cycles
    write_queue_entries: QueueEntries

    @model_validator(mode="after")
    def _has_time_to_work(self) -> Self:
        if self.refresh_cycles >= self.refresh_interval_cycles:
            raise ValueError("refresh_cycles must be less than refresh_interval_cycles")
        return self


class MachineConfig(Settings):
    core: CoreConfig
    decoded_buffer: TableConfig
    l1i: CacheConfig
    l1d: CacheConfig
    l2: Annotated[CacheConfig | None, _ABSENT_IF_FALSE]
    llc: Annotated[CacheConfig | None, _ABSENT_IF_FALSE]
    itlb: TlbConfig
    dtlb: TlbConfig
    stlb: TlbConfig
    paging: PagingConfig
    dram: DramConfig

    @property
    def data_caches(self) -> dict[LevelName, CacheConfig]:
        return {level: getattr(self, level) for level in LEVELS if getattr(self, level)}

    def for_cores(self, cores: int) -> Self:
        """Settings describe one core's share of the LLC. As in ChampSim, sets round up to a power of two."""
        if not self.llc:
            return self
        whole = {"sets": self.llc.sets << (cores - 1).bit_length(), "mshrs": self.llc.mshrs * cores}
        return self.model_copy(update={"llc": self.llc.model_copy(update=whole)})
