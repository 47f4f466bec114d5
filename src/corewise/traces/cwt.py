"""Reads a `.cwt` file, and checks each piece as it is first used."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, count, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray
from pydantic import ValidationError

from corewise.errors import InputError
from corewise.traces.cwt_format import (
    CHECKSUM,
    HEADER,
    MAGIC,
    MOST_FRAME_BYTES,
    TRAILER,
    VERSION,
    BatchCounts,
    Frame,
    ImageIndex,
    Index,
    batch_checksum,
    batch_heading,
    checked_json,
)
from corewise.traces.deltas import Deltas, origin_of_bases
from corewise.traces.symbols import Symbols
from corewise.traces.trace import (
    CHUNK_PAGES,
    INSTRUCTION,
    MOST_ACCESSES,
    NO_PAGE,
    PAGE_BYTES,
    PATCH,
    WORD_BYTES,
    Batch,
    LazyColumns,
    MemoryImage,
    Part,
    Trace,
    columns_of,
)


def is_cwt(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def read(path: Path) -> Trace:
    index = _index(path)
    image = _image(path, index.image) if index.image else None
    return Trace(
        name=str(path),
        format=f"cwt version {VERSION}",
        batches=partial(_batches, path, index, len(image.pages) if image else 0),
        instructions=index.instructions,
        layout=index.layout,
        parts=frozenset(index.parts),
        image=image,
        symbols=partial(_symbols, path, index.symbols) if index.symbols else None,
    )


@contextmanager
def _reading(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as failure:
        error = failure.errors(include_input=False)[0]
        place = ".".join(map(str, error["loc"]))[:80]
        cause = ": ".join(filter(None, [place, error["msg"]]))
        raise InputError(f"{path}: {what} is damaged: {cause}") from None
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
        index = Index.model_validate_json(checked_json(_decompressed(_stored(path, frame))))
        # Were pieces to overlap, a small file could stand for an endless one.
        pieces = sorted((each.offset, each.offset + each.size) for each in index.frames)
        edges = [HEADER.size, *(edge for piece in pieces for edge in piece), frame.offset]
        if edges != sorted(edges) or index.offset != frame.offset:
            raise ValueError("its pieces do not make up the file")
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


def _within_limit(size: int) -> int:
    if not 0 <= size <= MOST_FRAME_BYTES:
        raise ValueError(f"it is past the limit of {MOST_FRAME_BYTES:,} bytes")
    return size


def _decompressed(compressed: memoryview, size: int | None = None) -> bytes:
    stated = _within_limit(zstandard.frame_content_size(compressed))
    if size not in (None, stated):
        raise ValueError("its size is wrong")
    return zstandard.decompress(compressed)


def _batches(path: Path, index: Index, pages: int) -> Iterator[Batch]:
    others, parts = {each.offset: each.size for each in index.frames}, frozenset(index.parts)

    def past_others(offset: int) -> int:
        while offset in others:
            offset += others.pop(offset)
        return offset

    offset, left = past_others(HEADER.size), index.instructions
    for number in count(1):
        what = f"batch {number:,}"
        with _reading(path, what):
            counts, frames, end = _stored_batch(path, offset, parts)
            offset, left = past_others(end), left - counts.instructions
            if left < 0 or (left == 0) != (offset == index.offset):
                raise ValueError("the index states another length")
            batch = _batch(path, what, counts, frames, columns_of(parts), pages)
        yield batch
        if not left:
            return


def _stored_batch(
    path: Path, offset: int, parts: frozenset[Part]
) -> tuple[BatchCounts, list[memoryview], int]:
    """Its counts, its frames and where it ends."""
    heading, names = batch_heading(parts), list(BatchCounts.model_fields)
    with path.open("rb") as file:
        file.seek(offset)
        numbers = heading.unpack(file.read(heading.size).ljust(heading.size))
        ends = list(accumulate(numbers[len(names) :], initial=heading.size))
        file.seek(offset)
        content = memoryview(file.read(_within_limit(ends[-1])))
        if file.read(CHECKSUM.size) != batch_checksum(content, offset):
            raise ValueError("its checksum is wrong")
        counts = BatchCounts.model_validate(dict(zip(names, numbers, strict=False)))
        return counts, [content[start:end] for start, end in pairwise(ends)], file.tell()


def _batch(
    path: Path, what: str, counts: BatchCounts, frames: list[memoryview], names: list[str], pages: int
) -> Batch:
    def column(name: str, others: LazyColumns) -> NDArray[np.int64]:
        with _reading(path, what):
            coded = np.frombuffer(_decompressed(frames[1 + names.index(name)], 8 * counts.accesses), np.int64)
        decoded = deltas.decoded(coded)
        return decoded + origin_of_bases(others) if name == "base" else decoded

    sizes = counts.rows * INSTRUCTION.itemsize, counts.patches * PATCH.itemsize, counts.instructions * 4
    content = np.frombuffer(_decompressed(frames[0], sum(sizes)), np.uint8)
    table, patches, entries = np.split(content, np.cumsum(sizes[:2]))
    batch = Batch(
        table.view(INSTRUCTION), entries.view(np.int32), LazyColumns(names, column), patches.view(PATCH)
    )
    _check_table(batch.table)
    _check_patches(batch.patches, counts.accesses, pages)
    deltas = Deltas(batch, counts.accesses)
    return batch


def _check_table(table: NDArray[Any]) -> None:
    if max(table["loads"].max(), table["stores"].max()) > MOST_ACCESSES:
        raise ValueError("an instruction has too many accesses")
    if (table["branch"] | table["taken"]).max() > 1:
        raise ValueError("a branch flag is not 0 or 1")


def _check_patches(patches: NDArray[Any], accesses: int, pages: int) -> None:
    places, sizes, values = patches["access"], patches["size"], patches["value"]
    in_order = np.all(places[:-1] <= places[1:]) and np.all((places >= 0) & (places < accesses))
    is_word = (sizes > 0) & (sizes <= WORD_BYTES)
    is_page = (sizes == PAGE_BYTES) & (values >= NO_PAGE) & (values < pages)
    if not (in_order and np.all(is_word | is_page)):
        raise ValueError("a patch is out of place")


def _symbols(path: Path, frame: Frame) -> Symbols:
    with _reading(path, "the table of symbols"):
        return Symbols.model_validate_json(checked_json(_decompressed(_stored(path, frame))))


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
