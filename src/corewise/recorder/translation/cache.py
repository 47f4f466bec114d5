"""The translated blocks in the arena, and the jumps between them."""

import bisect
import struct
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache

from corewise.errors import InputError
from corewise.recorder.log import ALLOCATORS, COUNT_BITS, MOST_BLOCK_INSTRUCTIONS, Row
from corewise.recorder.process.mappings import AddressSpace, Mapping, pages_among
from corewise.recorder.process.symbols import functions_in
from corewise.recorder.process.tracee import Tracee
from corewise.recorder.translation import arena, snippets
from corewise.recorder.translation.assembler import BREAKPOINT, JUMP
from corewise.recorder.translation.block import Block, Point, Reason, Source, block_length
from corewise.recorder.translation.operands import SCRATCH
from corewise.traces.trace import PAGE_BYTES, WORD_BYTES

_LONGEST_INSTRUCTION = 15
_ROOM_FOR_A_BLOCK = 1 << 16
_MOST_ROWS = 1 << 31 - COUNT_BITS  # A header is a 32-bit immediate.
_DISTANCE = struct.Struct("<i")

_block_again = lru_cache(1024)(Block)


class CodeCache:
    """Code that runs outside the window only counts. Inside it, `add_rows` is given what explains its log."""

    def __init__(
        self, shared: arena.Arena, tracee: Tracee, space: AddressSpace, start_at: str | None
    ) -> None:
        self._arena, self._tracee, self._space = shared, tracee, space
        self.start_at = start_at
        self.add_rows: Callable[[Mapping, list[Row]], None] | None = None
        self._rows = 0

    def begin_program(self) -> None:
        self._program, self._has_threads = self._space.program(), False
        self._permanent_files: set[str] = set()
        self.clear()

    def begin_threads(self) -> None:
        """Another thread can replace a library unseen, so those that can be unloaded are now checked."""
        if not self._has_threads:
            self._has_threads = True
            for mapping in [each for each in self._searched if self._may_change(each)]:
                self.retire_range(mapping.start, mapping.end)

    def clear(self) -> None:
        self.traps: dict[int, tuple[Reason, Point]] = {}
        self._top = arena.CODE
        self._entries: dict[int, int] = {}
        self._starts: list[int] = []
        self._sources: list[Source] = []
        self._ips_by_page: dict[int, list[int]] = defaultdict(list)
        self._waiting_jumps: dict[int, list[int]] = defaultdict(list)
        self._searched: set[Mapping] = set()
        self._functions: dict[int, str] = {}
        end_of_chain = self._trap(Reason.INDIRECT_TARGET, Point(0, SCRATCH))
        self._arena.write(arena.BRANCH_TABLE, struct.pack("<q", end_of_chain) * arena.BRANCH_SLOTS)

    def entry(self, ip: int) -> int:
        if ip not in self._entries:
            if self._top > arena.LOG - _ROOM_FOR_A_BLOCK:
                self.clear()
            self._entries[ip] = self.translate(ip, MOST_BLOCK_INSTRUCTIONS)
            for jump_end in self._waiting_jumps.pop(ip, ()):
                self._link(jump_end, ip)
        return self._entries[ip]

    def add_indirect_target(self, ip: int) -> None:
        self.entry(ip)
        slot = arena.BRANCH_TABLE + WORD_BYTES * (ip % arena.BRANCH_SLOTS)
        start = self._emit(snippets.candidate(ip))
        self._aim(self._top, self._arena[slot])
        self._emit(snippets.ON_MATCH)
        self._link(self._top, ip)
        self._arena[slot] = start

    def translate(self, ip: int, most_instructions: int) -> int:
        """Returns the address of a new block, to which nothing jumps yet."""
        mapping, code = self._code_at(ip, most_instructions * _LONGEST_INSTRUCTION)
        code = code[: block_length(ip, code, most_instructions, self._functions)]
        for page in {ip // PAGE_BYTES, (ip + len(code)) // PAGE_BYTES}:
            self._ips_by_page[page].append(ip)
        function = self._functions.get(ip, "")
        # Where there is no instruction, the processor shall decide what happens.
        if not mapping or not code or function == self.start_at:
            start = self._trap(Reason.START if code else Reason.NATIVE, Point(ip))
            self._emit(JUMP)  # Room to retire it.
            return start
        first_row = self._rows if self.add_rows else None
        source = Source(ip, code, self._may_change(mapping), ALLOCATORS.get(function), first_row)
        block = Block(source)
        start = self._emit(block.code)
        self._starts.append(start)
        self._sources.append(source)
        for offset, trap in block.traps.items():
            self.traps[start + offset] = trap
        for offset, target in block.exits.items():
            self._link(start + offset, target)
        if self.add_rows:
            self.add_rows(mapping, block.rows)
            self._rows += len(block.rows)
            if self._rows >= _MOST_ROWS:
                raise InputError(f"the window holds more than {_MOST_ROWS:,} different instructions")
        return start

    def point_at(self, address: int) -> Point | None:
        """Few blocks are ever asked, so each is translated again rather than remembered."""
        place = bisect.bisect(self._starts, address) - 1
        return (
            _block_again(self._sources[place]).points.get(address - self._starts[place])
            if place >= 0
            else None
        )

    def retire(self, ip: int) -> None:
        """Other blocks still jump to this one, so it now passes them on to its successor."""
        if start := self._entries.pop(ip, None):
            self.traps.pop(start + len(BREAKPOINT), None)
            self._arena.write(start, JUMP)
            self._link(start + len(JUMP), ip)

    def retire_range(self, start: int, end: int) -> None:
        for page in pages_among(self._ips_by_page, start, end):
            for ip in self._ips_by_page.pop(page):
                self.retire(ip)
        if gone := {each for each in self._searched if each.start < end and each.end > start}:
            self._searched -= gone
            self._functions = {at: name for at, name in self._functions.items() if not start <= at < end}

    def _may_change(self, mapping: Mapping) -> bool:
        return not mapping.is_fixed_file or (self._has_threads and mapping.name not in self._permanent_files)

    def _code_at(self, ip: int, size: int) -> tuple[Mapping | None, bytes]:
        mapping = self._space.at(ip)
        if mapping and "x" not in mapping.permissions:  # Another thread may have changed that.
            self._space.forget(ip, ip + 1)
            mapping = self._space.at(ip)
        if not mapping or "x" not in mapping.permissions:
            return None, b""
        if mapping.is_fixed_file and mapping not in self._searched:
            self._searched.add(mapping)
            if mapping.name == self._program and not self._permanent_files:
                self._permanent_files = {each.name for each in self._space.all()}
            self._functions |= functions_in(mapping, ALLOCATORS)
            self._functions |= functions_in(mapping, [self.start_at]) if self.start_at else {}
        return mapping, self._tracee.read(ip, min(size, mapping.end - ip))

    def _link(self, jump_end: int, ip: int) -> None:
        if ip not in self._entries:
            self._waiting_jumps[ip].append(jump_end)
        self._aim(jump_end, self._entries.get(ip) or self._trap(Reason.UNTRANSLATED, Point(ip)))

    def _aim(self, jump_end: int, address: int) -> None:
        self._arena.write(jump_end - _DISTANCE.size, _DISTANCE.pack(address - jump_end))

    def _trap(self, reason: Reason, point: Point) -> int:
        start = self._emit(BREAKPOINT)
        self.traps[self._top] = reason, point
        return start

    def _emit(self, code: bytes | bytearray) -> int:
        start = self._top
        self._arena.write(start, code)
        self._top += len(code)
        return start
