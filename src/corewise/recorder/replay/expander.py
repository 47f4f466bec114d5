"""Turns the log into instructions and accesses, and checks each load against the shadow."""

from corewise.jit import Int64s, component, inline, out_of_line
from corewise.recorder.log import (
    COUNT_BITS,
    DISPLACEMENT,
    FORM,
    FS,
    GS,
    INDEX_SIZE,
    KIND,
    LANES,
    MOST_BLOCK_INSTRUCTIONS,
    OPERAND_WORDS,
    SCALE,
    SEGMENT,
    SIZE,
    VECTOR_WORDS,
    WORDS,
    Kind,
    event_words,
)
from corewise.recorder.replay.draft import (
    FIRST_OPERAND,
    INNER_STEP,
    NOT_TAKEN_IP,
    OPERANDS,
    PLAIN,
    ROW_WORDS,
    TAKEN,
    WITHOUT_ACCESSES,
    Draft,
)
from corewise.recorder.replay.shadow import Shadow, bytes_of, mask_of, signed
from corewise.recorder.replay.sites import Sites
from corewise.traces.trace import IP, LINE_BYTES, WORD_BYTES

# The most that xsave writes without AMX.
_OPAQUE_BYTES = 4096


@component
class Expander:
    draft: Draft
    shadow: Shadow
    sites: Sites
    segment_bases: Int64s
    environment_start: int
    environment_end: int
    corrections: int  # Loads whose value the image did not hold.
    data: Int64s  # Of a wide store.

    def __init__(self, draft: Draft, shadow: Shadow, sites: Sites) -> None:
        self.draft, self.shadow, self.sites = draft, shadow, sites
        self.segment_bases, self.data = Int64s(max(FS, GS) + 1), Int64s(VECTOR_WORDS + 1)

    def expand(self, log: Int64s, next_ip: int) -> None:
        """`next_ip` is where the program stands after the log."""
        draft, at = self.draft, 0
        while at < len(log) and draft.wanted:
            if log[at] < 0:
                self.sites.follow(log, at)
                at += event_words(log[at])
                continue
            first, count = log[at] >> COUNT_BITS, log[at] & MOST_BLOCK_INSTRUCTIONS
            at += 1
            for row in range(first, first + count):
                variant, operand = PLAIN, draft.rows[row * ROW_WORDS + FIRST_OPERAND]
                for _ in range(draft.rows[row * ROW_WORDS + OPERANDS]):
                    variant = self._replay(log, at, row, operand)
                    at += draft.operands[operand + WORDS]
                    operand += OPERAND_WORDS
                not_taken_ip = draft.rows[row * ROW_WORDS + NOT_TAKEN_IP]
                if not_taken_ip:
                    variant = TAKEN if self._next_block(log, at, next_ip) != not_taken_ip else PLAIN
                draft.end_instruction(row, variant)
                if not draft.wanted:
                    return

    @inline
    def _next_block(self, log: Int64s, at: int, next_ip: int) -> int:
        while at < len(log) and log[at] < 0:
            at += event_words(log[at])
        return self.draft.rows[(log[at] >> COUNT_BITS) * ROW_WORDS + IP] if at < len(log) else next_ip

    @inline
    def _replay(self, log: Int64s, at: int, row: int, operand: int) -> int:
        operands = self.draft.operands
        kind, size = operands[operand + KIND], operands[operand + SIZE]
        address, index = log[at] + self.segment_bases[operands[operand + SEGMENT]], log[at + 1]
        if kind == Kind.LOAD:
            self._add(operand, address, index, size, self._checked(address, size, log[at + 2]))
        elif kind == Kind.STORE and size <= WORD_BYTES:
            self.shadow.write(address, size, log[at + 2])
            self._add(operand, address, index, size, log[at + 2])
        elif kind >= Kind.COPY:
            return self._replay_string(log, at, row, operand)
        elif kind >= Kind.GATHER:
            return self._replay_lanes(log, at, row, operand, address)
        else:
            self._replay_rare(log, at, operand, address)
        return PLAIN

    @inline
    def _checked(self, address: int, size: int, value: int) -> int:
        known = self.shadow.read(address, size)
        if known == value or self.environment_start - min(size, WORD_BYTES) < address < self.environment_end:
            return known
        self._correct(address, min(size, WORD_BYTES), value)
        return value

    @out_of_line
    def _correct(self, address: int, size: int, value: int) -> None:
        self.corrections += 1
        self._patch(address, size, value)
        self.shadow.keeper.doubt(address, address + size)

    @out_of_line
    def _replay_rare(self, log: Int64s, at: int, operand: int, address: int) -> None:
        kind, size, index = (
            self.draft.operands[operand + KIND],
            self.draft.operands[operand + SIZE],
            log[at + 1],
        )
        if kind == Kind.UNREAD_LOAD:
            self._add_load(operand, address, index, size)
        elif kind == Kind.OPAQUE_STORE:
            self._add_load(operand, address, index, size)  # Its value is what was there.
            self.shadow.keeper.doubt(address, address + (size or _OPAQUE_BYTES))
        else:
            for word in range(_words_in(size)):
                data, left = log[at + 2 + word], size - word * WORD_BYTES
                if kind == Kind.MASKED_STORE:
                    unwritten = data ^ log[at + 2 + VECTOR_WORDS + word]
                    data |= self.shadow.read(address + word * WORD_BYTES, left) & unwritten
                elif left < WORD_BYTES:
                    data = bytes_of(data, 0, WORD_BYTES - left, left)
                self.data[word] = data
            self._add_store(operand, address, index, size)

    @out_of_line
    def _replay_lanes(self, log: Int64s, at: int, row: int, operand: int, base: int) -> int:
        """Each active lane is an instruction of its own."""
        operands, variant = self.draft.operands, WITHOUT_ACCESSES
        size, index_size = operands[operand + SIZE], operands[operand + INDEX_SIZE]
        for lane in range(operands[operand + LANES]):
            if log[at + 1] >> lane & 1:
                if variant == PLAIN and not self._step(row):
                    break
                index, variant = _lane(log, at + 2, lane, index_size), PLAIN
                index = signed(index, 32) if index_size == 4 else index
                address = base + index * operands[operand + SCALE]
                if operands[operand + KIND] == Kind.GATHER:
                    self._add_load(operand, address, index, size)
                else:
                    self.data[0] = _lane(log, at + 2 + VECTOR_WORDS, lane, size)
                    self._add_store(operand, address, index, size)
        return variant

    @out_of_line
    def _replay_string(self, log: Int64s, at: int, row: int, operand: int) -> int:
        """The elements that share a line are an instruction of their own."""
        kind, element = self.draft.operands[operand + KIND], self.draft.operands[operand + SIZE]
        source, destination = log[at], log[at + 1]
        start, end = (source, log[at + 3]) if kind == Kind.FETCH else (destination, log[at + 4])
        done = 0
        while done < abs(end - start) and (done == 0 or self._step(row)):
            if end > start:
                size = LINE_BYTES - (start + done) % LINE_BYTES + element - 1 & -element
            else:
                size = ((start - done) % LINE_BYTES & -element) + element
            size = min(size, abs(end - start) - done)
            if kind == Kind.COPY:  # A copy over itself reads what it has just written.
                size = min(size, max(abs(destination - source) & -element, element))
            offset = done if end > start else element - done - size
            if kind == Kind.COPY or kind == Kind.COMPARE or kind == Kind.FETCH:
                self._add_load(operand, source + offset, 0, size)
            if kind == Kind.COMPARE or kind == Kind.SCAN:
                self._add_load(operand, destination + offset, 0, size)
            if kind == Kind.COPY or kind == Kind.FILL:
                for word in range(_words_in(size)):
                    if kind == Kind.COPY:
                        at_source = source + offset + word * WORD_BYTES
                        self.data[word] = self.shadow.read(at_source, size - word * WORD_BYTES)
                    else:
                        self.data[word] = _repeated(log[at + 2], element)
                self._add_store(operand, destination + offset, 0, size)
            done += size
        return PLAIN if done else WITHOUT_ACCESSES

    def _step(self, row: int) -> bool:
        """End an inner step, unless the window has room for only the last."""
        if self.draft.wanted == 1:
            return False
        self.draft.end_instruction(row, INNER_STEP)
        return True

    def _add_load(self, operand: int, address: int, index: int, size: int) -> None:
        self._add(operand, address, index, size, self.shadow.read(address, size))

    def _add_store(self, operand: int, address: int, index: int, size: int) -> None:
        """A value is one word, and patches bring the rest."""
        self.shadow.write(address, size, self.data[0])
        self._add(operand, address, index, size, self.data[0] & mask_of(size))
        for word in range(1, _words_in(size)):
            place, piece = address + word * WORD_BYTES, min(size - word * WORD_BYTES, WORD_BYTES)
            if self.shadow.read(place, piece) != self.data[word] & mask_of(piece):
                self._patch(place, piece, self.data[word] & mask_of(piece))

    def _patch(self, address: int, size: int, value: int) -> None:
        self.shadow.write(address, size, value)
        self.draft.patch(address, size, value)

    @inline
    def _add(self, operand: int, address: int, index: int, size: int, value: int) -> None:
        draft, at = self.draft, self.draft.accesses
        displacement = draft.operands[operand + DISPLACEMENT]
        draft.addresses[at], draft.values[at], draft.sizes[at] = address, value, size
        draft.bases[at] = address - displacement - index * draft.operands[operand + SCALE]
        draft.indices[at], draft.displacements[at] = index, displacement
        draft.forms[at], draft.sites[at] = draft.operands[operand + FORM], self.sites.callers.at(address)
        draft.accesses += 1


def _words_in(size: int) -> int:
    return (size + WORD_BYTES - 1) // WORD_BYTES


def _lane(log: Int64s, vector: int, lane: int, size: int) -> int:
    return bytes_of(log[vector + lane * size // WORD_BYTES], 0, lane * size, size)


def _repeated(value: int, size: int) -> int:
    while size < WORD_BYTES:
        value, size = value & mask_of(size) | signed(value, 8 * size) << 8 * size, 2 * size
    return value
