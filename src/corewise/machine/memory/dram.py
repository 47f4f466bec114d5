"""DRAM: banks with open rows, a shared bus for each channel, refresh, and writes that wait for a lull."""

from corewise.jit import Int64s, Ring, component, inline
from corewise.machine.bookings import NEVER, SPAN, Bus
from corewise.machine.config import DramConfig
from corewise.machine.memory.level import Level

REMEMBERED = 16
UTILISATION_BURSTS = 64


@component
class Banks:
    """Each bank's latest bookings, in time order, so that a request can use a gap before a later one."""

    column_cycles: int
    activate_cycles: int
    precharge_cycles: int
    burst_cycles: int
    refresh_interval: int
    refresh_cycles: int
    booked: Int64s
    starts: Int64s
    ends: Int64s
    rows: Int64s
    # Of the latest plan.
    position: int
    start: int
    row_was_open: bool

    def __init__(self, config: DramConfig) -> None:
        self.column_cycles, self.activate_cycles = config.column_cycles, config.activate_cycles
        self.precharge_cycles, self.burst_cycles = config.precharge_cycles, round(config.burst_cycles)
        self.refresh_interval, self.refresh_cycles = config.refresh_interval_cycles, config.refresh_cycles
        banks = config.channels * config.banks
        self.booked = Int64s(banks, fill=REMEMBERED)
        self.starts, self.ends, self.rows = (Int64s(banks * REMEMBERED, fill=-1) for _ in range(3))

    def plan(self, bank: int, row: int, cycle: int) -> int:
        """Find the first gap that fits, and return when the data would be ready for the bus."""
        booked = position = self.booked[bank]
        while position > booked - REMEMBERED + 1 and self.starts[_at(bank, position - 1)] > cycle:
            position -= 1
        while True:
            before = _at(bank, position - 1)
            start = max(cycle, self.ends[before])
            refreshed = start - start % self.refresh_interval
            start = max(start, refreshed + self.refresh_cycles)
            some_row_open = self.starts[before] >= refreshed
            self.row_was_open = some_row_open and self.rows[before] == row
            opening = self.activate_cycles + self.precharge_cycles * some_row_open
            ready = start + self.column_cycles + (0 if self.row_was_open else opening)
            if position == booked or ready + self.burst_cycles <= self.starts[_at(bank, position)]:
                self.position, self.start = position, start
                return ready
            position += 1

    def commit(self, bank: int, row: int, end: int) -> None:
        for position in range(self.booked[bank], self.position, -1):
            to, source = _at(bank, position), _at(bank, position - 1)
            self.starts[to] = self.starts[source]
            self.ends[to] = self.ends[source]
            self.rows[to] = self.rows[source]
        at = _at(bank, self.position)
        self.starts[at], self.ends[at], self.rows[at] = self.start, end, row
        self.booked[bank] += 1


def _at(bank: int, position: int) -> int:
    return bank * REMEMBERED + (position & REMEMBERED - 1)


@component
class Dram(Level):
    channels: int
    bank_bits: int
    row_shift: int
    controller_cycles: int
    turnaround_cycles: int
    write_capacity: int
    banks: Banks
    bus: Bus
    channel_offset: int  # The channels share `bus`, each in a stretch of time of its own.
    reading_until: Int64s
    waiting_lines: Ring
    waiting_since: Ring
    writes_queued: Int64s
    writes_done: Int64s
    reads: int
    writes: int
    row_hits: int

    def __init__(self, config: DramConfig) -> None:
        self.channels = config.channels
        self.bank_bits = (config.channels * config.banks).bit_length() - 1
        self.row_shift = self.bank_bits + config.row_lines.bit_length() - 1
        self.controller_cycles = config.controller_cycles
        self.turnaround_cycles, self.write_capacity = config.turnaround_cycles, config.write_queue_entries
        self.banks, self.bus = Banks(config), Bus(config.burst_cycles)
        self.channel_offset = round(((1 << 36) + SPAN // config.channels) * config.burst_cycles)
        self.reading_until, self.writes_queued, self.writes_done = (Int64s(config.channels) for _ in range(3))
        self.waiting_lines, self.waiting_since = (
            Ring(config.channels * self.write_capacity) for _ in range(2)
        )

    def read(self, line: int, cycle: int, kind: int) -> int:
        cycle += self.controller_cycles
        channel, bus_free = self._bank(line) & self.channels - 1, 0
        if cycle > self.reading_until[channel] and self._waiting(channel):
            bus_free = self._write_in_lull(channel, cycle)
        done = self._transfer(line, cycle, bus_free, NEVER)
        self.reading_until[channel] = max(self.reading_until[channel], done)
        self.reads += 1
        self.row_hits += self.banks.row_was_open
        return done

    def write_back(self, line: int, cycle: int) -> None:
        channel = self._bank(line) & self.channels - 1
        at = self.writes_queued[channel] * self.channels + channel
        self.waiting_lines[at], self.waiting_since[at] = line, cycle
        self.writes_queued[channel] += 1
        self.writes += 1
        if self._waiting(channel) >= self.write_capacity * 7 // 8:
            self._write_now(channel, cycle)

    def utilisation(self, cycle: int) -> float:
        """The share of the buses that was busy just before `cycle`."""
        busy = 0.0
        for channel in range(self.channels):
            busy += self.bus.busy_share(cycle + channel * self.channel_offset, UTILISATION_BURSTS)
        return busy / self.channels

    def _write_in_lull(self, channel: int, next_read: int) -> int:
        """Do the writes that fit before the next read. Returns when the bus has turned back for it."""
        lull, last = self.reading_until[channel], 0
        while self._waiting(channel):
            at = self.writes_done[channel] * self.channels + channel
            start = max(lull, self.waiting_since[at])
            if start > next_read:
                break
            done = self._transfer(self.waiting_lines[at], start, start + self.turnaround_cycles, next_read)
            last = max(last, min(done, next_read))
            if done > next_read:
                break
            self.writes_done[channel] += 1
        return last + self.turnaround_cycles

    def _write_now(self, channel: int, cycle: int) -> None:
        """The queue is nearly full: reads lose the bus until it is a quarter empty and turned back."""
        last = cycle
        while self._waiting(channel) >= self.write_capacity * 3 // 4:
            line = self.waiting_lines[self.writes_done[channel] * self.channels + channel]
            last = max(last, self._transfer(line, cycle, cycle + self.turnaround_cycles, NEVER))
            self.writes_done[channel] += 1
        offset = channel * self.channel_offset
        self.bus.close(cycle + offset, last + self.turnaround_cycles + offset)

    def _transfer(self, line: int, cycle: int, bus_free: int, deadline: int) -> int:
        """Book a bank and the bus, unless the data would be ready only after `deadline`."""
        bank, row = self._bank(line), line >> self.row_shift
        ready = max(self.banks.plan(bank, row, cycle), bus_free)
        if ready + self.banks.burst_cycles > deadline:
            return NEVER
        offset = (bank & self.channels - 1) * self.channel_offset
        done = self.bus.book(ready + offset) - offset + self.banks.burst_cycles
        self.banks.commit(bank, row, done)
        return min(done, deadline)

    @inline
    def _bank(self, line: int) -> int:
        """Consecutive lines take turns among the banks, in an order that differs from row to row."""
        row = line >> self.row_shift
        return (line ^ row ^ row >> self.bank_bits ^ row >> 2 * self.bank_bits) & (1 << self.bank_bits) - 1

    @inline
    def _waiting(self, channel: int) -> int:
        return self.writes_queued[channel] - self.writes_done[channel]
