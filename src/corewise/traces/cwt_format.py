"""corewise's own trace format: zstd frames that each stand alone, then an index. See docs/traces.md."""

import struct
from typing import Annotated

from pydantic import FailFast, Field, NonNegativeInt, PositiveInt

from corewise.settings import Settings
from corewise.traces.trace import (
    BATCH_INSTRUCTIONS,
    MOST_ACCESSES,
    Layout,
    Part,
)

MAGIC = b"\x89CWT\r\n\x1a\n"
VERSION = 1
MOST_FRAME_BYTES = 1 << 28
MOST_JSON_ITEMS = 1 << 23

HEADER = struct.Struct("<8sI")
TRAILER = struct.Struct("<QI8s")  # The index's size and CRC-32, and the magic again.


class Frame(Settings):
    offset: Annotated[int, Field(ge=0, lt=1 << 62)]
    size: Annotated[int, Field(ge=0, le=MOST_FRAME_BYTES)]
    crc32: int


class BatchFrame(Frame):
    instructions: Annotated[int, Field(gt=0, le=BATCH_INSTRUCTIONS)]
    rows: PositiveInt
    accesses: Annotated[int, Field(ge=0, le=2 * MOST_ACCESSES * BATCH_INSTRUCTIONS)]
    patches: NonNegativeInt
    # The last bytes are the columns, each compressed alone.
    column_sizes: Annotated[list[NonNegativeInt], FailFast()]


class ImageIndex(Settings):
    mappings: Annotated[list[tuple[int, int]], FailFast()]
    pages: Frame
    initial: NonNegativeInt
    chunks: Annotated[list[Frame], FailFast()]


class Index(Settings):
    layout: Layout
    parts: Annotated[list[Part], FailFast()]
    batches: Annotated[list[BatchFrame], Field(min_length=1), FailFast()]
    image: ImageIndex | None
    symbols: Frame | None = None

    @property
    def frames(self) -> list[Frame]:
        image = [self.image.pages, *self.image.chunks] if self.image else []
        return [*self.batches, *image, *filter(None, [self.symbols])]


def checked_json(text: bytes) -> bytes:
    """Parsed, three bytes of it can take a hundred, so its size alone does not bound the memory."""
    if sum(map(text.count, (b",", b"[", b"{"))) > MOST_JSON_ITEMS:
        raise ValueError(f"it is past the limit of {MOST_JSON_ITEMS:,} items")
    return text
