"""The attributes of the paper's table 1 that any trace has."""

from corewise.jit import Ints, component
from corewise.learning.hashing import mix
from corewise.machine.prefetcher import Access
from corewise.prefetchers.parts.table import LINE_ADDRESS_BITS

IP_BITS = 20
LOADS = 256
ATTRIBUTES = 6


@component
class History:
    """Deltas are in lines, and stop at `reach`: beyond it only the direction is kept."""

    reach: int
    lines_by_ip: Ints
    deltas_by_ip: Ints
    line: int
    ip: int  # Hashed.
    previous_ip: int
    delta: int  # From this instruction's last access.
    earlier_delta: int  # Between its last two.
    global_delta: int  # From the last access of any instruction.

    def __init__(self, reach: int) -> None:
        self.reach = reach
        self.lines_by_ip = Ints(LOADS, bits=LINE_ADDRESS_BITS)
        self.deltas_by_ip = Ints(LOADS, bits=reach.bit_length() + 1)

    def observe(self, access: Access) -> None:
        self.previous_ip, self.ip = self.ip, mix(1, access.ip) & (1 << IP_BITS) - 1
        slot = self.ip % LOADS
        self.delta = self._clamped(access.line - self.lines_by_ip[slot])
        self.earlier_delta = self.deltas_by_ip[slot]
        self.global_delta = self._clamped(access.line - self.line)
        self.line = self.lines_by_ip[slot] = access.line
        self.deltas_by_ip[slot] = self.delta

    def hashed(self, attributes: int, branches: int) -> int:
        """A hash of the first so many of: instruction, delta, branches, global delta, earlier delta, line."""
        key = mix(2, self.ip)
        if attributes > 1:
            key = mix(key, self.delta)
        if attributes > 2:
            key = mix(key, branches)
        if attributes > 3:
            key = mix(key, self.global_delta)
        if attributes > 4:
            key = mix(key, self.earlier_delta)
        return mix(key, self.line) if attributes > 5 else key

    def _clamped(self, delta: int) -> int:
        return max(-self.reach, min(self.reach, delta))
