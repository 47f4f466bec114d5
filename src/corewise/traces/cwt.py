"""corewise's own trace format: zstd frames that each stand alone, then an index. See docs/traces.md."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import numpy as np
import zstandard
from pydantic import Field, NonNegativeInt, PositiveInt

from corewise.errors import InputError
from corewise.settings import Settings
from corewise.traces.deltas import Deltas
from corewise.traces.trace import (
    BATCH_INSTRUCTIONS,
    CHUNK_PAGES,
    INSTRUCTION,
    MOST_ACCESSES,
    PAGE_BYTES,
    PATCH,
    Batch,
    Layout,
    MemoryImage,
    Part,
    Trace,
    columns_of,
)

MAGIC = b"\x89CWT\r\n\x1a\n"
VERSION = 1
MOST_FRAME_BYTES = 1 << 28

_HEADER = struct.Struct("<8sI")
_TRAILER = struct.Struct("<QI8s")  # The index's size and CRC-32, and the magic again.


class Frame(Settings):
    offset: NonNegativeInt
    size: Annotated[int, Field(ge=0, le=MOST_FRAME_BYTES)]
    crc32: int


class BatchFrame(Frame):
    instructions: Annotated[int, Field(gt=0, le=BATCH_INSTRUCTIONS)]
    rows: PositiveInt
    accesses: NonNegativeInt
    patches: NonNegativeInt


class ImageIndex(Settings):
    mappings: list[tuple[int, int]]
    pages: Frame
    chunks: list[Frame]


class Index(Settings):
    layout: Layout
    parts: list[Part]
    batches: Annotated[list[BatchFrame], Field(min_length=1)]
    image: ImageIndex | None


def is_cwt(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def write(trace: Trace, file: BinaryIO, level: int = 9) -> None:
    compressor = zstandard.ZstdCompressor(level)

    def frame(content: bytes) -> dict[str, Any]:
        offset, compressed = file.tell(), compressor.compress(content)
        file.write(compressed)
        return {"offset": offset, "size": len(compressed), "crc32": zlib.crc32(compressed)}

    def batch_frame(batch: Batch) -> BatchFrame:
        deltas = Deltas(batch)
        columns = [deltas.encoded(batch.columns[name]) for name in columns_of(trace.parts)]
        arrays = [batch.table, batch.patches, *columns, batch.entries]
        return BatchFrame(
            **frame(b"".join(array.view(np.uint8).data for array in arrays)),
            instructions=len(batch),
            rows=len(batch.table),
            accesses=len(columns[0]),
            patches=len(batch.patches),
        )

    def image_index(image: MemoryImage) -> ImageIndex:
        chunks = [Frame(**frame(image.chunk(number))) for number in range(image.chunks)]
        return ImageIndex(mappings=image.mappings, pages=Frame(**frame(image.pages.tobytes())), chunks=chunks)

    file.write(_HEADER.pack(MAGIC, VERSION))
    batches = [batch_frame(batch) for batch in trace.batches()]
    image = image_index(trace.image) if trace.image else None
    index = Index(layout=trace.layout, parts=sorted(trace.parts), batches=batches, image=image)
    written = frame(index.model_dump_json().encode())
    file.write(_TRAILER.pack(written["size"], written["crc32"], MAGIC))


def read(path: Path) -> Trace:
    index = _index(path)
    parts = frozenset(index.parts)

    def batches() -> Iterator[Batch]:
        for number, frame in enumerate(index.batches, 1):
            with _reading(path, f"batch {number:,}") as file:
                batch = _batch(_content(file, frame), frame, columns_of(parts))
            yield batch

    return Trace(
        name=str(path),
        format=f"cwt version {VERSION}",
        batches=batches,
        instructions=sum(frame.instructions for frame in index.batches),
        layout=index.layout,
        parts=parts,
        image=_image(path, index.image) if index.image else None,
    )


@contextmanager
def _reading(path: Path, what: str) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except (ValueError, zstandard.ZstdError) as error:
        raise InputError(f"{path}: {what} is damaged: {str(error).splitlines()[0]}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _index(path: Path) -> Index:
    with _reading(path, "the index") as file:
        header, length = file.read(_HEADER.size), path.stat().st_size
        file.seek(max(length - _TRAILER.size, 0))
        trailer = file.read()
        if length < _HEADER.size + _TRAILER.size or not trailer.endswith(MAGIC):
            raise InputError(f"{path}: truncated: the index at the end of the file is missing")
        _, version = _HEADER.unpack(header)
        if version != VERSION:
            raise InputError(f"{path}: has format version {version}, and this corewise reads {VERSION}")
        size, crc32, _ = _TRAILER.unpack(trailer)
        frame = Frame(offset=length - _TRAILER.size - size, size=size, crc32=crc32)
        index = Index.model_validate_json(_content(file, frame))
        if ("memory" in index.parts) != bool(index.image) or (index.image and "values" not in index.parts):
            raise ValueError("its parts do not go together")
        return index


def _content(file: BinaryIO, frame: Frame) -> bytes:
    file.seek(frame.offset)
    compressed = file.read(frame.size)
    if zlib.crc32(compressed) != frame.crc32:
        raise ValueError("its checksum is wrong")
    if not 0 <= zstandard.frame_content_size(compressed) <= MOST_FRAME_BYTES:
        raise ValueError(f"a frame holds at most {MOST_FRAME_BYTES:,} bytes")
    return zstandard.decompress(compressed)


def _batch(content: bytes, frame: BatchFrame, names: list[str]) -> Batch:
    sizes = [
        frame.rows * INSTRUCTION.itemsize,
        frame.patches * PATCH.itemsize,
        *[frame.accesses * 8] * len(names),
    ]
    if sum(sizes) + frame.instructions * 4 != len(content):
        raise ValueError("its size is wrong")
    table, patches, *columns, entries = np.split(np.frombuffer(content, np.uint8), np.cumsum(sizes))
    coded = {name: column.view(np.int64) for name, column in zip(names, columns, strict=True)}
    batch = Batch(table.view(INSTRUCTION), entries.view(np.int32), coded, patches.view(PATCH))
    if max(batch.table["loads"].max(), batch.table["stores"].max()) > MOST_ACCESSES:
        raise ValueError("an instruction has too many accesses")
    deltas = Deltas(batch)
    return replace(batch, columns={name: deltas.decoded(column) for name, column in coded.items()})


def _image(path: Path, index: ImageIndex) -> MemoryImage:
    def chunk(number: int) -> bytes:
        with _reading(path, "the memory image") as file:
            content = _content(file, index.chunks[number])
            if len(content) != min(len(image.pages) - number * CHUNK_PAGES, CHUNK_PAGES) * PAGE_BYTES:
                raise ValueError("a chunk has the wrong size")
            return content

    with _reading(path, "the memory image") as file:
        image = MemoryImage(index.mappings, np.frombuffer(_content(file, index.pages), np.int64), chunk)
        if image.chunks != len(index.chunks):
            raise ValueError("chunks are missing")
    return image
