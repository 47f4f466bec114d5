"""The processes that are ours to pin: the launcher's children, and all that descend from them."""

import ctypes
import os
from collections.abc import Container

from corewise.host.processes import Mask, children_of, family_of, repin

_PR_SET_CHILD_SUBREAPER = 36


class Brood:
    """Make it in the launcher, before any job starts. The supervisor inherits it."""

    def __init__(self) -> None:
        self._launcher, self.wide = os.getpid(), frozenset(os.sched_getaffinity(0))
        # A shell that has become corewise may have left children of its own.
        self._strangers = set(children_of(self._launcher, [self._launcher]))
        # Orphans of a job then come to the launcher, where they can be found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, *map(ctypes.c_ulong, (1, 0, 0, 0)))

    def roots(self) -> set[int]:
        """The jobs, and the orphans that they have left."""
        return set(children_of(self._launcher, [self._launcher])) - self._strangers - {os.getpid()}

    def unpin(self, mask: Mask | None, spared: Container[int] = ()) -> None:
        """Widen each thread that has this mask, or with None any, outside the `spared` roots' families."""
        for root in self.roots():
            if root not in spared:
                repin(family_of(root), mask, self.wide)
