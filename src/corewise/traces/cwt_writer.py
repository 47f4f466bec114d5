"""Writes a `.cwt` file a piece at a time."""

import zlib
from array import array
from typing import Any, BinaryIO

import numpy as np
import zstandard

from corewise.errors import InputError
from corewise.settings import Settings
from corewise.traces.cwt_format import (
    HEADER,
    MAGIC,
    MOST_FRAME_BYTES,
    TRAILER,
    VERSION,
    Frame,
    ImageIndex,
    Index,
    batch_checksum,
    batch_heading,
    checked_json,
)
from corewise.traces.deltas import Deltas, origin_of_bases
from corewise.traces.symbols import Symbols
from corewise.traces.trace import CHUNK_PAGES, PAGE_BYTES, Batch, Layout, Part, Trace, columns_of

DEFAULT_LEVEL = 9


class Writer:
    """Batches and pages may come in any mix. The file is no trace until `finish` has written its index."""

    def __init__(
        self, file: BinaryIO, parts: frozenset[Part], level: int, layout: Layout = "standard"
    ) -> None:
        self._file, self._parts, self._layout = file, parts, layout
        self._compressor = zstandard.ZstdCompressor(level)
        self._chunks: list[Frame] = []
        self._pages, self._open_chunk = array("q"), bytearray()
        self._mappings: list[tuple[int, int]] = []
        self._initial = self._instructions = 0
        file.write(HEADER.pack(MAGIC, VERSION))

    def add_batch(self, batch: Batch) -> None:
        accesses = len(batch.columns["address"])
        deltas, stored = Deltas(batch, accesses), dict(batch.columns)
        if "registers" in self._parts:
            stored["base"] = stored["base"] - origin_of_bases(stored)
        columns = [self._compressed(deltas.encoded(stored[name]).data) for name in columns_of(self._parts)]
        front = b"".join(each.view(np.uint8).data for each in (batch.table, batch.patches, batch.entries))
        frames = self._compressed(front), *columns
        counts = len(batch), len(batch.table), accesses, len(batch.patches)
        content = b"".join([batch_heading(self._parts).pack(*counts, *map(len, frames)), *frames])
        _check_size(content)
        self._file.writelines([content, batch_checksum(content, self._file.tell())])
        self._instructions += len(batch)

    def add_page(self, page: int, content: bytes) -> int:
        """Returns its place in the image, by which a patch names it."""
        self._pages.append(page)
        self._open_chunk += content
        if len(self._open_chunk) == CHUNK_PAGES * PAGE_BYTES:
            self._close_chunk()
        return len(self._pages) - 1

    def start_with(self, mappings: list[tuple[int, int]], pages: int) -> None:
        """The first so many pages are memory at the start."""
        self._mappings, self._initial = mappings, pages

    def finish(self, symbols: Symbols | None = None) -> None:
        image = None
        if "memory" in self._parts:
            if self._open_chunk:
                self._close_chunk()
            pages = Frame(**self._frame(self._compressed(self._pages.tobytes())))
            image = ImageIndex(
                mappings=self._mappings, pages=pages, initial=self._initial, chunks=self._chunks
            )
        names = Frame(**self._json_frame(symbols)) if symbols else None
        written = self._json_frame(
            Index(
                offset=self._file.tell(),
                layout=self._layout,
                parts=sorted(self._parts),
                instructions=self._instructions,
                image=image,
                symbols=names,
            )
        )
        self._file.write(TRAILER.pack(written["size"], written["crc32"], MAGIC))

    def _close_chunk(self) -> None:
        self._chunks.append(Frame(**self._frame(self._compressed(self._open_chunk))))
        self._open_chunk = bytearray()

    def _compressed(self, content: bytes | bytearray | memoryview) -> bytes:
        _check_size(content)
        return self._compressor.compress(content)

    def _json_frame(self, content: Settings) -> dict[str, Any]:
        try:
            text = checked_json(content.model_dump_json(exclude_defaults=True).encode())
        except ValueError as error:
            raise InputError(
                f"the trace's {type(content).__name__.lower()} cannot be written: {error}"
            ) from None
        return self._frame(self._compressed(text))

    def _frame(self, stored: bytes) -> dict[str, Any]:
        offset = self._file.tell()
        self._file.write(stored)
        return {"offset": offset, "size": len(stored), "crc32": zlib.crc32(stored)}


def _check_size(content: bytes | bytearray | memoryview) -> None:
    if len(content) > MOST_FRAME_BYTES:
        raise InputError(f"a piece of the trace is past the limit of {MOST_FRAME_BYTES:,} bytes")


def write(trace: Trace, file: BinaryIO, level: int = DEFAULT_LEVEL) -> None:
    writer = Writer(file, trace.parts, level, trace.layout)
    for batch in trace.batches():
        writer.add_batch(batch)
    if image := trace.image:
        writer.start_with(image.mappings, image.initial)
        for chunk in range(image.chunks):
            content = image.chunk(chunk)
            for place, page in enumerate(image.pages[chunk * CHUNK_PAGES :][:CHUNK_PAGES].tolist()):
                writer.add_page(page, content[place * PAGE_BYTES : (place + 1) * PAGE_BYTES])
    writer.finish(trace.symbols() if trace.symbols else None)
