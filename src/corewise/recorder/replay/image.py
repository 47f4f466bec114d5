"""Keeps the trace's memory image in step with the process, a page at a time."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from corewise.errors import InputError
from corewise.jit import compiled
from corewise.recorder.process.mappings import ADDRESS_LIMIT, AddressSpace, pages_among
from corewise.recorder.process.threads import has_other_threads
from corewise.recorder.process.tracee import Tracee
from corewise.recorder.replay.draft import Draft
from corewise.recorder.replay.shadow import PAGE_WORDS, Keeper, Shadow
from corewise.recorder.translation import arena
from corewise.traces.cwt_writer import Writer
from corewise.traces.trace import NO_PAGE, PAGE_BYTES, WORD_BYTES

# With more changed words than this, it is cheaper to store the page again.
MOST_WORD_PATCHES = 64
PATROLLED_PAGES = 64


class Image(Keeper):
    """A page enters if it is resident at the start, or when first touched, so it foretells nothing."""

    def __init__(self, tracee: Tracee, space: AddressSpace, writer: Writer, draft: Draft) -> None:
        self._tracee, self._space, self._writer, self._draft = tracee, space, writer, draft
        self.shadow = Shadow(self)
        self.environment = 0, 0
        self._assign = compiled(self.shadow.starts.assign)
        self._present: dict[int, int] = {}
        self._free: list[int] = []
        self._doubted: set[int] = set()
        self._to_patrol: list[int] = []
        self._has_started = False

    def take_snapshot(self) -> None:
        """At the window's start, and again after an exec. Code that lies in a file is left out."""
        self.forget(0, ADDRESS_LIMIT)
        self.environment = self._space.environment()
        mappings = [
            each for each in self._space.all() if each.start != arena.START and each.end <= ADDRESS_LIMIT
        ]
        for mapping in mappings:
            if not (mapping.is_fixed_file and "x" in mapping.permissions):
                self.add_resident(mapping.start, mapping.end)
        if not self._has_started:
            self._writer.start_with([(each.start, each.end) for each in mappings], len(self._present))
            self._has_started = True

    def add_resident(self, start: int, end: int) -> None:
        for page in self._space.resident_pages(start, end):
            if content := self._read(page):
                self._add(page, content)

    def forget(self, start: int, end: int) -> None:
        for page in pages_among(self._present, start, end):
            self._free.append(self._present.pop(page))
            self._draft.patch(page * PAGE_BYTES, PAGE_BYTES, NO_PAGE)
        self._assign(start, end, 0)

    def bring_in(self, page: int) -> None:
        """The process has run on since, so the page comes from where the kernel took it."""
        mapping, content = self._space.at(page * PAGE_BYTES), b""
        if mapping and mapping.name == "[vdso]":
            content = self._read(page)
        elif mapping and not {"w", "s"} <= set(mapping.permissions) and mapping.name.startswith("/"):
            with suppress(OSError):
                if Path(mapping.name).is_file():
                    with Path(mapping.name).open("rb", buffering=0) as file:
                        offset = mapping.offset + page * PAGE_BYTES - mapping.start
                        content = os.pread(file.fileno(), PAGE_BYTES, offset)
        self._add(page, content.ljust(PAGE_BYTES, b"\0"))
        self._doubted.add(page)

    def doubt(self, start: int, end: int) -> None:
        self._doubted.update(range(start // PAGE_BYTES, (end - 1) // PAGE_BYTES + 1))

    def patrol(self) -> None:
        """Another thread may write anywhere, so then every page is doubted in its turn."""
        if has_other_threads(self._tracee.pid):
            self._to_patrol = self._to_patrol or [*self._present]
            self._doubted |= self._present.keys() & self._to_patrol[-PATROLLED_PAGES:]
            del self._to_patrol[-PATROLLED_PAGES:]

    def resolve_doubts(self) -> None:
        """Only once the whole log has been replayed, or stores would show before they happen."""
        for page in sorted(self._doubted):
            if arena.START <= page * PAGE_BYTES < arena.END or not (content := self._read(page)):
                continue
            if page not in self._present:
                self._add(page, content)
                continue
            known, words = self._words(page), np.frombuffer(content, np.int64)
            changed = np.flatnonzero(known != words).tolist()
            if len(changed) > MOST_WORD_PATCHES:
                self._add(page, content)
            else:
                for word in changed:
                    known[word] = words[word]
                    self._draft.patch(page * PAGE_BYTES + word * WORD_BYTES, WORD_BYTES, int(words[word]))
        self._doubted.clear()

    def _read(self, page: int) -> bytes:
        content = self._tracee.read(page * PAGE_BYTES, PAGE_BYTES)
        start, end = (min(max(bound - page * PAGE_BYTES, 0), len(content)) for bound in self.environment)
        return content[:start] + bytes(end - start) + content[end:]

    def _add(self, page: int, content: bytes) -> None:
        shadow = self.shadow
        if page not in self._present:
            start = self._free.pop() if self._free else (len(self._present) + 1) * PAGE_WORDS
            if start == len(shadow.words):
                raise InputError("the program's data do not fit in memory a second time")
            self._present[page] = start
            self._assign(page * PAGE_BYTES, (page + 1) * PAGE_BYTES, start)
        self._words(page)[:] = np.frombuffer(content, np.int64)
        stored = self._writer.add_page(page, content)
        if self._has_started:
            self._draft.patch(page * PAGE_BYTES, PAGE_BYTES, stored)

    def _words(self, page: int) -> NDArray[np.int64]:
        return self.shadow.words.values[self._present[page] :][:PAGE_WORDS]
