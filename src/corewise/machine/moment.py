"""What the core is doing, for the prefetchers that watch a cache far from it."""

from corewise.jit import component


@component
class Moment:
    instructions: int
    ip: int
    byte_address: int
    access: int  # Its place in the batch's columns.
    branches: int
    executed: int
    dispatched: int  # No later instruction can do anything before this cycle.

    def __init__(self) -> None:
        pass
