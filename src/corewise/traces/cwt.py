"""corewise's own trace format: zstd frames that each stand alone, then an index. See docs/traces.md."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Annotated

import numpy as np
import zstandard
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, PositiveInt

from corewise.errors import InputError
from corewise.settings import Settings
from corewise.traces.deltas import Deltas, origin_of_bases
from corewise.traces.symbols import Symbols
from corewise.traces.trace import (
    BATCH_INSTRUCTIONS,
    CHUNK_PAGES,
    INSTRUCTION,
    MOST_ACCESSES,
    PAGE_BYTES,
    PATCH,
    Batch,
    Layout,
    LazyColumns,
    MemoryImage,
    Part,
    Trace,
    columns_of,
)

MAGIC = b"\x89CWT\r\n\x1a\n"
VERSION = 1
MOST_FRAME_BYTES = 1 << 28

HEADER = struct.Struct("<8sI")
TRAILER = struct.Struct("<QI8s")  # The index's size and CRC-32, and the magic again.


class Frame(Settings):
    offset: NonNegativeInt
    size: Annotated[int, Field(ge=0, le=MOST_FRAME_BYTES)]
    crc32: int


class BatchFrame(Frame):
    instructions: Annotated[int, Field(gt=0, le=BATCH_INSTRUCTIONS)]
    rows: PositiveInt
    accesses: Annotated[int, Field(ge=0, le=2 * MOST_ACCESSES * BATCH_INSTRUCTIONS)]
    patches: NonNegativeInt
    column_sizes: list[NonNegativeInt]  # The last bytes are the columns, each compressed alone.


class ImageIndex(Settings):
    mappings: list[tuple[int, int]]
    pages: Frame
    initial: NonNegativeInt
    chunks: list[Frame]


class Index(Settings):
    layout: Layout
    parts: list[Part]
    batches: Annotated[list[BatchFrame], Field(min_length=1)]
    image: ImageIndex | None
    symbols: Frame | None = None


def is_cwt(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def read(path: Path) -> Trace:
    index = _index(path)
    parts = frozenset(index.parts)

    def batches() -> Iterator[Batch]:
        for number, frame in enumerate(index.batches, 1):
            yield _batch(path, f"batch {number:,}", frame, columns_of(parts))

    return Trace(
        name=str(path),
        format=f"cwt version {VERSION}",
        batches=batches,
        instructions=sum(frame.instructions for frame in index.batches),
        layout=index.layout,
        parts=parts,
        image=_image(path, index.image) if index.image else None,
        symbols=partial(_symbols, path, index.symbols) if index.symbols else None,
    )


@contextmanager
def _reading(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, zstandard.ZstdError) as error:
        raise InputError(f"{path}: {what} is damaged: {str(error).splitlines()[0]}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _index(path: Path) -> Index:
    with _reading(path, "the index"), path.open("rb") as file:
        header, length = file.read(HEADER.size), path.stat().st_size
        file.seek(max(length - TRAILER.size, 0))
        trailer = file.read()
        if length < HEADER.size + TRAILER.size or not trailer.endswith(MAGIC):
            raise InputError(f"{path}: truncated: the index at the end of the file is missing")
        _, version = HEADER.unpack(header)
        if version != VERSION:
            raise InputError(f"{path}: has format version {version}, and this corewise reads {VERSION}")
        size, crc32, _ = TRAILER.unpack(trailer)
        frame = Frame(offset=length - TRAILER.size - size, size=size, crc32=crc32)
        index = Index.model_validate_json(_decompressed(_stored(path, frame)))
        if ("memory" in index.parts) != bool(index.image) or (index.image and "values" not in index.parts):
            raise ValueError("its parts do not go together")
        return index


def _stored(path: Path, frame: Frame) -> memoryview:
    with path.open("rb") as file:
        file.seek(frame.offset)
        stored = file.read(frame.size)
    if zlib.crc32(stored) != frame.crc32:
        raise ValueError("its checksum is wrong")
    return memoryview(stored)


def _decompressed(compressed: memoryview, size: int | None = None) -> bytes:
    stated = zstandard.frame_content_size(compressed)
    if not 0 <= stated <= MOST_FRAME_BYTES:
        raise ValueError(f"a frame holds at most {MOST_FRAME_BYTES:,} bytes")
    if size not in (None, stated):
        raise ValueError("its size is wrong")
    return zstandard.decompress(compressed)


def _batch(path: Path, what: str, frame: BatchFrame, names: list[str]) -> Batch:
    def column(name: str, others: LazyColumns) -> NDArray[np.int64]:
        with _reading(path, what):
            coded = np.frombuffer(_decompressed(compressed[name], 8 * frame.accesses), np.int64)
        decoded = deltas.decoded(coded)
        return decoded + origin_of_bases(others) if name == "base" else decoded

    with _reading(path, what):
        stored = _stored(path, frame)
        ends = list(accumulate(frame.column_sizes, initial=frame.size - sum(frame.column_sizes)))
        compressed = {
            name: stored[start:end] for name, (start, end) in zip(names, pairwise(ends), strict=True)
        }
        sizes = frame.rows * INSTRUCTION.itemsize, frame.patches * PATCH.itemsize, frame.instructions * 4
        content = np.frombuffer(_decompressed(stored[: ends[0]], sum(sizes)), np.uint8)
        table, patches, entries = np.split(content, np.cumsum(sizes[:2]))
        batch = Batch(
            table.view(INSTRUCTION), entries.view(np.int32), LazyColumns(names, column), patches.view(PATCH)
        )
        if max(batch.table["loads"].max(), batch.table["stores"].max()) > MOST_ACCESSES:
            raise ValueError("an instruction has too many accesses")
        deltas = Deltas(batch, frame.accesses)
    return batch


def _symbols(path: Path, frame: Frame) -> Symbols:
    with _reading(path, "the table of symbols"):
        return Symbols.model_validate_json(_decompressed(_stored(path, frame)))


def _image(path: Path, index: ImageIndex) -> MemoryImage:
    def chunk(number: int) -> bytes:
        with _reading(path, "the memory image"):
            size = min(len(pages) - number * CHUNK_PAGES, CHUNK_PAGES) * PAGE_BYTES
            return _decompressed(_stored(path, index.chunks[number]), size)

    with _reading(path, "the memory image"):
        pages = np.frombuffer(_decompressed(_stored(path, index.pages)), np.int64)
        image = MemoryImage(index.mappings, pages, index.initial, chunk)
        if image.chunks != len(index.chunks) or index.initial > len(pages):
            raise ValueError("pages are missing")
    return image
