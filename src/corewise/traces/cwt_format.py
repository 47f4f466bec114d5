"""corewise's own trace format: batches and pages that stand alone, then an index. See docs/traces.md."""

import struct
import zlib
from typing import Annotated

from pydantic import FailFast, Field, NonNegativeInt, PositiveInt

from corewise.settings import MOST_COUNT, Settings
from corewise.traces.trace import BATCH_INSTRUCTIONS, MOST_ACCESSES, Layout, Part, columns_of

MAGIC = b"\x89CWT\r\n\x1a\n"
VERSION = 1
MOST_FRAME_BYTES = 1 << 28
MOST_JSON_ITEMS = 1 << 23

HEADER = struct.Struct("<8sI")
CHECKSUM = struct.Struct("<I")
TRAILER = struct.Struct("<QI8s")  # The index's size and CRC-32, and the magic again.


class Frame(Settings):
    offset: Annotated[int, Field(ge=0, lt=1 << 62)]
    size: Annotated[int, Field(ge=0, le=MOST_FRAME_BYTES)]
    crc32: int


class BatchCounts(Settings):
    instructions: Annotated[int, Field(gt=0, le=BATCH_INSTRUCTIONS)]
    rows: PositiveInt
    accesses: Annotated[int, Field(le=2 * MOST_ACCESSES * BATCH_INSTRUCTIONS)]
    patches: int


class ImageIndex(Settings):
    mappings: Annotated[list[tuple[int, int]], FailFast()]
    pages: Frame
    initial: NonNegativeInt
    chunks: Annotated[list[Frame], FailFast()]


class Index(Settings):
    """Batches fill the room between the pieces that it lists, so it does not grow with them."""

    offset: int  # Its own, which shows at once if bytes have been lost or added.
    layout: Layout
    parts: Annotated[list[Part], FailFast()]
    instructions: Annotated[int, Field(gt=0, le=MOST_COUNT)]
    image: ImageIndex | None
    symbols: Frame | None = None

    @property
    def frames(self) -> list[Frame]:
        image = [self.image.pages, *self.image.chunks] if self.image else []
        return [*image, *filter(None, [self.symbols])]


def batch_heading(parts: frozenset[Part]) -> struct.Struct:
    """A batch's counts, the size of its first frame, and that of each column's."""
    return struct.Struct(f"<{len(BatchCounts.model_fields) + 1 + len(columns_of(parts))}I")


def batch_checksum(content: bytes | memoryview, offset: int) -> bytes:
    """It starts from the batch's place in the file, so that one which has moved fails it."""
    return CHECKSUM.pack(zlib.crc32(content, offset & 0xFFFFFFFF))


def checked_json(text: bytes) -> bytes:
    """Parsed, three bytes of it can take a hundred, so its size alone does not bound the memory."""
    if sum(map(text.count, (b",", b"[", b"{"))) > MOST_JSON_ITEMS:
        raise ValueError(f"it is past the limit of {MOST_JSON_ITEMS:,} items")
    return text
