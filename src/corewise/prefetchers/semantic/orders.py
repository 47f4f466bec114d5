"""The lines that have been decided on, sent as fast as the machine has room for them."""

from corewise.jit import Ints, component, inline
from corewise.machine.prefetcher import MachineView, Reply
from corewise.prefetchers.parts.table import LINE_ADDRESS_BITS
from corewise.prefetchers.semantic.accounts import ARRIVED, Accounts

BACKLOG, SENT_PER_EVENT = 64, 4
BUSY_MSHRS = 0.75
# Where a line is to go. One that is to be read is asked for even if it was before.
BELOW, NEAR, TO_READ = range(3)


@component
class Orders:
    """A line that is wanted near goes to the cache below while this one's MSHRs are needed for demands."""

    accounts: Accounts
    most_in_flight: int
    most_near: int
    lines: Ints
    places: Ints
    queued: int
    sent: int
    in_flight: int
    near_in_flight: int
    is_refused: bool  # And so waits for a reply.

    def __init__(self, accounts: Accounts, most_in_flight: int, most_near: int) -> None:
        self.accounts, self.most_in_flight, self.most_near = accounts, most_in_flight, most_near
        self.lines, self.places = (
            Ints(BACKLOG, LINE_ADDRESS_BITS, signed=False),
            Ints(BACKLOG, 2, signed=False),
        )

    @inline
    def is_busy(self) -> bool:
        """No new work starts, which leaves room for the chains that are under way."""
        return self.queued - self.sent > BACKLOG // 4

    def place(self, machine: MachineView, line: int, place: int, decision: int) -> bool:
        """Returns whether a reply for the line is now to come. The first to ask for it keeps the credit."""
        accounts, slot = self.accounts, self.accounts.find(line)
        if slot >= 0 and accounts.stages[slot] != ARRIVED:
            return True
        has_come = slot >= 0 and accounts.learner.is_open(accounts.decisions[slot])
        if has_come and place != TO_READ and (place == BELOW or not accounts.is_below[slot]):
            return False
        if self.queued - self.sent == BACKLOG or (place != TO_READ and machine.is_resident(line)):
            return False
        if not has_come:
            accounts.open(line, decision)
        self.lines[self.queued % BACKLOG], self.places[self.queued % BACKLOG] = line, place
        self.queued += 1
        return True

    @inline
    def send(self, machine: MachineView, cycle: int) -> None:
        if self.queued > self.sent and self.in_flight < self.most_in_flight and not self.is_refused:
            self._send(machine, cycle)

    @inline
    def on_reply(self, reply: Reply) -> None:
        self.in_flight, self.is_refused = self.in_flight - 1, False
        self.near_in_flight = max(self.near_in_flight - (reply.levels_down == 0), 0)

    def _send(self, machine: MachineView, cycle: int) -> None:
        has_room = self.near_in_flight < self.most_near and machine.mshr_occupancy() < BUSY_MSHRS
        for _ in range(min(SENT_PER_EVENT, self.queued - self.sent)):
            line, place = self.lines[self.sent % BACKLOG], self.places[self.sent % BACKLOG]
            slot = self.accounts.find(line)
            is_on_chip = slot >= 0 and self.accounts.stages[slot] == ARRIVED
            is_below = place == BELOW or not (
                is_on_chip or (has_room and self.near_in_flight < self.most_near)
            )
            if not machine.request(line, int(is_below)):
                self.is_refused = self.in_flight > 0
                return
            self.sent, self.in_flight = self.sent + 1, self.in_flight + 1
            self.near_in_flight += not is_below
            if slot >= 0:
                self.accounts.note_sent(slot, is_below, cycle)
