from typing import ClassVar

from corewise.jit import Ints, component
from corewise.machine.prefetcher import Access, Placement, Prefetcher, Presets
from corewise.prefetchers.parts.limits import Degree, Entries, Fraction
from corewise.prefetchers.parts.pages import same_page
from corewise.prefetchers.parts.table import LINE_ADDRESS_BITS, Table


@component
class IpStride(Prefetcher):
    """Fetch ahead of any load that has repeated its stride (Fu, Patel and Janssens, 1992).

    The defaults are ChampSim's `ip_stride`: physical addresses, within the page, and into the next
    level down once half of the MSHRs are busy. There, a stride of zero also ends a run; with
    `skip_repeats` several loads from one line do not. Departure: a new run does not cut short the
    few cycles in which the last one is still being issued.
    """

    placement = Placement(addresses="physical")
    presets: ClassVar[Presets] = {
        "tuned": {
            "addresses": "virtual",
            "stores": True,
            "busy_mshrs": 0.75,
            "cross_pages": True,
            "skip_repeats": True,
            "degree": 8,
        }
    }

    degree: int
    cross_pages: bool
    skip_repeats: bool
    busy_mshrs: float
    loads: Table
    last_line: Ints
    last_stride: Ints

    def __init__(
        self,
        degree: Degree = 3,
        entries: Entries = 1024,
        cross_pages: bool = False,
        skip_repeats: bool = False,
        busy_mshrs: Fraction = 0.5,
    ) -> None:
        self.degree, self.busy_mshrs = degree, busy_mshrs
        self.cross_pages, self.skip_repeats = cross_pages, skip_repeats
        self.loads = Table(entries, ways=4, tag_bits=24, hashed=False)
        self.last_line = Ints(entries, bits=LINE_ADDRESS_BITS)
        self.last_stride = Ints(entries, bits=16)

    def on_access(self, access: Access) -> None:
        slot, stride = self.loads.use(access.ip >> 2), 0
        if slot < 0:
            slot = self.loads.insert(access.ip >> 2)
        else:
            stride = access.line - self.last_line[slot]
            if stride == 0 and self.skip_repeats:
                return
        if stride != 0 and stride == self.last_stride[slot]:
            levels_down = access.machine.mshr_occupancy() >= self.busy_mshrs
            for ahead in range(1, self.degree + 1):
                line = access.line + ahead * stride
                if self.cross_pages or same_page(line, access.line):
                    access.prefetch(line, levels_down)
        self.last_line[slot], self.last_stride[slot] = access.line, stride
