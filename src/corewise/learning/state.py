"""A learner's state and its file. docs/learned-state.md gives the format."""

import hashlib
import json
import math
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from corewise.errors import InputError
from corewise.files import written_whole
from corewise.learning.saving import Arrays

MAGIC, VERSION = b"corewise state ", 1
DIGEST_BYTES = 32
MOST_BYTES, MOST_HEADER_BYTES, MOST_AXES = 1 << 30, 1 << 24, 64
_FIRST_LINE = b"%s%d\n" % (MAGIC, VERSION)
_NUMBER_TYPE = re.compile(r"[<|][biuf]\d")


@dataclass(frozen=True, eq=False)
class State:
    """What a class learned under these settings and, if it is a scheduler, on this topology."""

    learner: str
    settings: dict[str, Any]
    topology: dict[str, Any] | None
    arrays: Arrays = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        content = self._content()
        if len(content) + DIGEST_BYTES > MOST_BYTES:
            raise InputError(f"{path}: a state is at most {MOST_BYTES:,} bytes")
        with written_whole(Path(os.path.expanduser(path))) as file:
            file.write(content + hashlib.sha256(content).digest())

    @property
    def digest(self) -> str:
        return hashlib.sha256(self._content()).hexdigest()

    def _content(self) -> bytes:
        arrays = {name: each.astype(each.dtype.newbyteorder("<")) for name, each in self.arrays.items()}
        header = {"learner": self.learner, "settings": self.settings, "topology": self.topology}
        header["arrays"] = {name: [each.dtype.str, each.shape] for name, each in arrays.items()}
        lines = _FIRST_LINE + json.dumps(header).encode() + b"\n"
        return lines + b"".join(each.tobytes() for each in arrays.values())


def load_state(path: str | os.PathLike[str]) -> State:
    """Read what `State.save` or `corewise train` wrote."""
    path = Path(os.path.expanduser(path))
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with path.open("rb", buffering=0) as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise InputError(f"{path}: not a learner's state; corewise train writes those")
            if path.stat().st_size > MOST_BYTES:
                raise InputError(f"{path}: a state is at most {MOST_BYTES:,} bytes")
            file.seek(0)
            stored = file.readall()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    content = memoryview(stored)[:-DIGEST_BYTES]
    if hashlib.sha256(content).digest() != stored[-DIGEST_BYTES:]:
        raise InputError(f"{path}: damaged or cut short: its checksum is wrong")
    if not stored.startswith(_FIRST_LINE):
        raise InputError(f"{path}: not in version {VERSION} of the format, which this corewise reads")
    try:
        end = stored.index(b"\n", len(_FIRST_LINE), MOST_HEADER_BYTES)
        return _parsed(json.loads(stored[len(_FIRST_LINE) : end]), content[end + 1 :])
    except ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError:
        raise InputError(f"{path}: its header does not describe its arrays") from None


def _parsed(header: dict[str, Any], data: memoryview) -> State:
    arrays, offset = {}, 0
    for name, (kind, shape) in header["arrays"].items():
        is_shape = len(shape) <= MOST_AXES and all(0 <= length <= MOST_BYTES for length in shape)
        if not (is_shape and _NUMBER_TYPE.fullmatch(kind)):
            raise TypeError(kind)
        arrays[name] = np.frombuffer(data, kind, math.prod(shape), offset).reshape(shape)
        offset += arrays[name].nbytes
    if offset != len(data):
        raise ValueError(offset)
    return State(str(header["learner"]), dict(header["settings"]), header["topology"], arrays)
