from corewise.jit import Ints, component
from corewise.machine.prefetcher import Access, Placement, Prefetcher
from corewise.prefetchers.parts.limits import Degree, Entries, LinksPerEntry
from corewise.prefetchers.parts.table import LINE_ADDRESS_BITS, Table

NO_LINE = -1


@component
class Markov(Prefetcher):
    """Fetch the lines that followed this miss before (Joseph and Grunwald, 1997).

    Each miss has a row of its successors, the most recent first, and the first `degree` are fetched.
    Departures: lines go into the cache instead of a prefetch buffer, and the first use of one counts
    as a miss, as it would there.
    """

    placement = Placement(trigger="misses")

    degree: int
    width: int
    misses: Table
    successors: Ints
    last_row: int

    def __init__(self, entries: Entries = 4096, successors: LinksPerEntry = 4, degree: Degree = 4) -> None:
        self.degree, self.width = min(degree, successors), successors
        self.misses = Table(entries, ways=4, tag_bits=16)
        self.successors = Ints(entries * successors, LINE_ADDRESS_BITS, fill=NO_LINE)
        self.last_row = -1

    def on_access(self, access: Access) -> None:
        if self.last_row >= 0:
            self._put_first(self.last_row, access.line)
        slot = self.misses.use(access.line)
        if slot < 0:
            slot = self.misses.insert(access.line)
            for place in range(slot * self.width, (slot + 1) * self.width):
                self.successors[place] = NO_LINE
        self.last_row = slot * self.width
        for place in range(self.last_row, self.last_row + self.degree):
            if self.successors[place] != NO_LINE:
                access.prefetch(self.successors[place])

    def _put_first(self, row: int, line: int) -> None:
        known = self.successors.find(line, row, self.width)
        for place in range(known if known >= 0 else row + self.width - 1, row, -1):
            self.successors[place] = self.successors[place - 1]
        self.successors[row] = line
