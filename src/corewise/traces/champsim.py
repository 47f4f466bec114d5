"""ChampSim's standard and CloudSuite records, raw or compressed."""

from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from xopen import xopen

from corewise.errors import InputError
from corewise.jit import Int64s, compiled
from corewise.traces.cwt_format import MAGIC
from corewise.traces.records import RECORDS, BatchBuilder
from corewise.traces.trace import BATCH_INSTRUCTIONS, Batch, Layout, Trace

# A multiple of both record sizes that stays in the processor's cache.
BLOCK_BYTES = 3 << 16
_XZ_START, _XZ_END = b"\xfd7zXZ\0", b"YZ"
_CUT_STREAM = "truncated: the compressed data stop before their end"
_COMPRESSIONS: dict[str, Any] = {".xz": "xz", ".gz": "gz", ".bz2": "bz2", ".zst": "zst"}


def read(path: Path) -> Trace:
    with closing(_blocks(path)) as blocks:
        start = next(blocks, b"")
    layout = _layout(path, start)
    _check_end(path, start, RECORDS[layout].itemsize)
    return Trace(str(path), f"ChampSim {layout}", lambda: _batches(path, layout), layout=layout)


def _check_end(path: Path, start: bytes, record_bytes: int) -> None:
    """Raw and xz files show at once whether they are whole, even to a run that would stop before the cut."""
    length = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(record_bytes)
        file.seek(max(length - BLOCK_BYTES, 0))
        tail = file.read()
    if start.startswith(head) and length % record_bytes:
        raise _cut_record(path, length // record_bytes, length % record_bytes, record_bytes)
    if head.startswith(_XZ_START) and not tail.rstrip(b"\0").endswith(_XZ_END):
        raise InputError(f"{path}: {_CUT_STREAM}")


def _cut_record(path: Path, whole_records: int, extra_bytes: int, record_bytes: int) -> InputError:
    return InputError(
        f"{path}: truncated: record {whole_records + 1:,} has {extra_bytes} of its {record_bytes} bytes"
    )


def _blocks(path: Path) -> Any:
    # xopen goes by the name if it is given one, and a descriptor has none.
    with path.open("rb") as named, open(named.fileno(), "rb", closefd=False) as nameless:
        try:
            with xopen(nameless, "rb", threads=0) as stream:
                while block := stream.read(BLOCK_BYTES):
                    yield block
        except EOFError:
            raise InputError(f"{path}: {_CUT_STREAM}") from None
        except Exception as error:  # Each decompressor has error classes of its own.
            raise InputError(f"{path}: the compressed data are damaged ({error})") from None


def _batches(path: Path, layout: Layout) -> Iterator[Batch]:
    size, builder, done = RECORDS[layout].itemsize, BatchBuilder(layout), 0
    add = compiled(builder.add)
    for block in _blocks(path):
        whole, extra = divmod(len(block), size)
        if builder.count + whole > BATCH_INSTRUCTIONS:
            yield builder.finish()
        added = add(Int64s.over(np.frombuffer(block, np.int64, whole * size // 8)))
        done += added
        if added < whole:
            raise InputError(f"{path}: record {done + 1:,} is not an instruction: the file is damaged")
        if extra:
            raise _cut_record(path, done, extra, size)
    yield builder.finish()


def _layout(path: Path, start: bytes) -> Layout:
    if not start:
        raise InputError(f"{path}: the trace is empty")
    # Two shorter records could pass for one.
    size = _apparent_record_size(start) or len(start)
    for layout, record in RECORDS.items():
        records = np.frombuffer(start, record, len(start) // record.itemsize)
        plausible = (records["ip"] != 0) & (records["branch"] <= 1) & (records["taken"] <= 1)
        # A few bad records mean damage, which reading then reports with its place.
        if len(records) and plausible.mean() > 0.9 and size >= record.itemsize:
            return layout
    raise InputError(f"{path}: not a ChampSim trace: {_diagnosis(start)}")


def _diagnosis(start: bytes) -> str:
    if start.startswith(MAGIC):
        return "it is a .cwt file that was compressed again; decompress it"
    if start.decode("utf-8", "ignore").translate(dict.fromkeys(b"\t\r\n")).isprintable():
        return "it is a text file"
    if len(start) < RECORDS["standard"].itemsize:
        return f"truncated: its {len(start)} bytes are less than a record"
    if (size := _apparent_record_size(start)) in (64, 96):
        return "many of its records have no instruction address, or a branch flag that is not 0 or 1"
    if size:
        origin = "DPC2's format" if size == 48 else "a fork's own format"
        return f"its records look {size} bytes long ({origin}), and ChampSim's are 64 or 96"
    return "it does not consist of 64-byte or 96-byte records"


def _apparent_record_size(start: bytes) -> int | None:
    """At the right stride the first words are instruction addresses, which mostly advance a little."""
    words = np.frombuffer(start, np.int64, len(start) // 8)
    for size in range(16, 257, 8):
        steps = np.diff(words[:: size // 8])
        if len(steps) > 8 and ((steps > 0) & (steps < 16)).mean() > 0.5:
            return size
    return None


def write(trace: Trace, file: BinaryIO, suffix: str) -> None:
    compression = _COMPRESSIONS.get(suffix)
    # At its default level xz would be by far the slowest step.
    level = 1 if compression == "xz" else None
    opened: Any = (
        xopen(file, "wb", level, threads=0, format=compression) if compression else nullcontext(file)
    )
    with opened as stream:
        for batch in trace.batches():
            stream.write(_records(batch, RECORDS[trace.layout], trace.name).view(np.uint8).data)


def _records(batch: Batch, record: np.dtype[Any], name: str) -> NDArray[Any]:
    table, slots = batch.table, record["written"].shape[0]
    if table["written"][:, slots:].any() or (table["stores"] > slots).any():
        raise InputError(f"{name}: an instruction writes more than the {slots} places that a record holds")
    rows = np.zeros(len(table), record)
    for field in {"ip", "branch", "taken", "read", "address_spaces"} & set(record.names or ()):
        rows[field] = table[field]
    rows["written"] = table["written"][:, :slots]
    records = rows.view((np.void, record.itemsize))[batch.entries].view(record)
    loads, stores = (table[field][batch.entries].astype(np.int64) for field in ("loads", "stores"))
    first_load = np.cumsum(loads + stores) - loads - stores
    for field, counts, first in ("loads", loads, first_load), ("stores", stores, first_load + loads):
        for slot in range(counts.max(initial=0)):
            used = np.flatnonzero(counts > slot)
            records[field][used, slot] = batch.columns["address"][first[used] + slot]
    return records
