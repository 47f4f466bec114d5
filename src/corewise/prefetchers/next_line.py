from typing import ClassVar

from corewise.jit import component
from corewise.machine.prefetcher import Access, Placement, Prefetcher, Presets
from corewise.prefetchers.parts.limits import Degree


@component
class NextLine(Prefetcher):
    """Fetch the next `degree` lines after every load (Smith, 1982).

    The defaults are ChampSim's `next_line`: one line, on physical addresses, across page ends.
    """

    placement = Placement(addresses="physical")
    presets: ClassVar[Presets] = {"tuned": {"degree": 4, "addresses": "virtual", "trigger": "misses"}}

    degree: int

    def __init__(self, degree: Degree = 1) -> None:
        self.degree = degree

    def on_access(self, access: Access) -> None:
        for ahead in range(1, self.degree + 1):
            access.prefetch(access.line + ahead)
