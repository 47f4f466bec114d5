"""Keeps the trace's memory image in step with the process, a page at a time."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from corewise.jit import compiled
from corewise.recorder.process.mappings import AddressSpace
from corewise.recorder.process.threads import has_other_threads
from corewise.recorder.process.tracee import Tracee
from corewise.recorder.replay.draft import Draft
from corewise.recorder.replay.shadow import PAGE_WORDS, Keeper, Shadow
from corewise.recorder.replay.sites import doubled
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
        self._slots: dict[int, int] = {}
        self._pages: list[int] = []
        self._doubted: set[int] = set()
        self._patrolled = 0
        self._has_started = False

    def take_snapshot(self) -> None:
        """At the window's start, and again after an exec. Code that lies in a file is left out."""
        self.forget(0, 1 << 63)
        self.environment = self._space.environment()
        mappings = [each for each in self._space.all() if each.start != arena.START and each.end < 1 << 63]
        for mapping in mappings:
            if not (mapping.is_fixed_file and "x" in mapping.permissions):
                self.add_resident(mapping.start, mapping.end)
        if not self._has_started:
            self._writer.start_with([(each.start, each.end) for each in mappings], len(self._pages))
            self._has_started = True

    def add_resident(self, start: int, end: int) -> None:
        for page in self._space.resident_pages(start, end):
            if content := self._read(page):
                self._add(page, content)

    def forget(self, start: int, end: int) -> None:
        pages, present = range(start // PAGE_BYTES, end // PAGE_BYTES), self.shadow.present
        for page in pages if len(pages) < len(self._slots) else self._slots:
            if page in pages and page in self._slots and present[self._slots[page]]:
                present[self._slots[page]] = False
                self._draft.patch(page * PAGE_BYTES, PAGE_BYTES, NO_PAGE)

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
            turn = self._pages[self._patrolled : self._patrolled + PATROLLED_PAGES]
            self._doubted.update(page for page in turn if self.shadow.present[self._slots[page]])
            self._patrolled = self._patrolled + len(turn) if len(turn) == PATROLLED_PAGES else 0

    def resolve_doubts(self) -> None:
        """Only once the whole log has been replayed, or stores would show before they happen."""
        for page in sorted(self._doubted):
            if arena.START <= page * PAGE_BYTES < arena.END or not (content := self._read(page)):
                continue
            slot, words = self._slots.get(page), np.frombuffer(content, np.int64)
            if slot is None or not self.shadow.present[slot]:
                self._add(page, content)
                continue
            known = self.shadow.words.values[slot * PAGE_WORDS : (slot + 1) * PAGE_WORDS]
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
        if page not in self._slots:
            self._slots[page] = compiled(shadow.slots.add)(page)
            self._pages.append(page)
            if shadow.slots.crowded:
                shadow.slots.grow()
            if len(self._pages) > len(shadow.present):
                shadow.present, shadow.words = doubled(shadow.present), doubled(shadow.words)
        slot = self._slots[page]
        shadow.present[slot] = True
        shadow.words.values[slot * PAGE_WORDS : (slot + 1) * PAGE_WORDS] = np.frombuffer(content, np.int64)
        stored = self._writer.add_page(page, content)
        if self._has_started:
            self._draft.patch(page * PAGE_BYTES, PAGE_BYTES, stored)
