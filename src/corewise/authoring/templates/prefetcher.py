from corewise.jit import Ints, component
from corewise.learning.hashing import hash_into
from corewise.machine.prefetcher import Access, Placement, Prefetcher


@component  # Compiles the hooks. Without it they run in Python, and may use anything.
class Template(Prefetcher):
    """Prefetch ahead of any load that has repeated its stride."""

    placement = Placement(level="l1d", addresses="virtual", trigger="all")

    # Every field is declared here: an int, a float, a bool, an array or a component.
    degree: int
    last_line: Ints
    last_stride: Ints

    # The parameters are the settings, as in degree=8.
    def __init__(self, degree: int = 3, entries: int = 1024) -> None:
        self.degree = degree
        self.last_line = Ints(entries, bits=42)
        self.last_stride = Ints(entries, bits=12)

    # Other hooks include on_fill and on_evict. A line is a byte address divided by 64.
    def on_access(self, access: Access) -> None:
        slot = hash_into(access.ip, len(self.last_line))
        stride = access.line - self.last_line[slot]
        if stride == 0:
            return
        if stride == self.last_stride[slot]:
            for ahead in range(1, self.degree + 1):
                access.prefetch(access.line + ahead * stride)
        self.last_line[slot] = access.line
        self.last_stride[slot] = stride
