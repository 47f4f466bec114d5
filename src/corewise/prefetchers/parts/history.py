"""The eight attributes of the paper's table 1."""

from corewise.jit import Ints, component
from corewise.learning.hashing import hash_into, mix
from corewise.machine.prefetcher import Access
from corewise.prefetchers.parts.ablation import left_out
from corewise.prefetchers.parts.table import LINE_ADDRESS_BITS
from corewise.traces.trace import LINE_BYTES, Part

IP_BITS, CODE_BITS = 20, 8
LOADS = 256
LEVELS = 8
SMALL = 16

# The part of a trace that each attribute needs, if any.
ATTRIBUTES: dict[str, Part | None] = {
    **dict.fromkeys(["ip", "addresses", "branches"]),
    **{"data": "values", "registers": "registers"},
    **dict.fromkeys(["type", "offset", "form"], "hints"),
}
_IP, _ADDRESSES, _BRANCHES, _DATA, _REGISTERS, _TYPE, _OFFSET, _FORM = (1 << bit for bit in range(8))


@component
class History:
    """An attribute is zero if it is switched off or the trace lacks it. `without` is as in "data/type".

    Deltas are in lines, and stop at `reach`: beyond it only the direction is kept.
    """

    switches: int
    reach: int
    lines_by_ip: Ints
    deltas_by_ip: Ints
    line: int
    ip: int  # Hashed.
    previous_ip: int
    # Addresses.
    place: int  # The line.
    delta: int  # From this instruction's last access.
    earlier_delta: int  # Between its last two.
    global_delta: int  # From the last access of any instruction.
    branches: int
    # Codes from 1 up.
    data: int
    registers: int
    type: int
    offset: int
    form: int

    def __init__(self, reach: int, without: str) -> None:
        absent = left_out(without, "attribute", ATTRIBUTES)
        self.switches = sum(1 << bit for bit, name in enumerate(ATTRIBUTES) if name not in absent)
        self.parts = frozenset(part for name, part in ATTRIBUTES.items() if part and name not in absent)
        self.reach = reach
        self.lines_by_ip = Ints(LOADS, bits=LINE_ADDRESS_BITS)
        self.deltas_by_ip = Ints(LOADS, bits=reach.bit_length() + 1)

    def observe(self, access: Access) -> None:
        ip, switches = mix(1, access.ip) & (1 << IP_BITS) - 1, self.switches
        if switches & _IP:
            self.previous_ip, self.ip = self.ip, ip
        if switches & _ADDRESSES:
            self._observe_line(ip % LOADS, access.line)
        if switches & _BRANCHES:
            self.branches = access.branches
        if switches & _DATA and access.has_values:
            self.data = _code(self._kind_of(access.machine.latest_value(), access.line))
        if switches & _REGISTERS and access.has_registers:
            # With an index, the base names an array. Without, only its alignment is news.
            base = access.base if access.index else access.base % LINE_BYTES
            self.registers = _code(mix(mix(3, base), self._kind_of(access.index, access.line)))
        if access.has_hints:
            self.type = _code(access.site) if switches & _TYPE else 0
            self.offset = _code(access.displacement) if switches & _OFFSET else 0
            self.form = _code(access.form) if switches & _FORM else 0
        self.line = access.line

    def hashed(self, levels: int, branch_mask: int) -> int:
        """A hash of the first so many levels of detail. One that the trace cannot fill is passed over."""
        key = folded(folded(folded(mix(2, self.ip), self.type), self.offset), self.form)
        if levels > 1:
            key = mix(key, self.delta)
        if levels > 2:
            key = mix(key, self.branches & branch_mask)
        if levels > 3 and self.data:
            key, levels = mix(key, self.data), levels - 1
        if levels > 3 and self.registers:
            key, levels = mix(key, self.registers), levels - 1
        if levels > 3:
            key = mix(key, self.global_delta)
        if levels > 4:
            key = mix(key, self.earlier_delta)
        return mix(key, self.place) if levels > 5 else key

    def levels(self) -> int:
        return LEVELS - (self.data == 0) - (self.registers == 0)

    def _observe_line(self, slot: int, line: int) -> None:
        self.delta = self._clamped(line - self.lines_by_ip[slot])
        self.earlier_delta = self.deltas_by_ip[slot]
        self.global_delta = self._clamped(line - self.line)
        self.place = self.lines_by_ip[slot] = line
        self.deltas_by_ip[slot] = self.delta

    def _kind_of(self, value: int, line: int) -> int:
        """What in a value can recur: a small number, a pointer to a nearby line, or else its size."""
        distance = value // LINE_BYTES - line
        if abs(distance) < self.reach:
            return 4 * distance
        if -SMALL < value < SMALL:
            return 4 * value + 1
        size = 1
        while value >> 8 > 0:
            value, size = value >> 8, size + 1
        return 4 * size * (value > 0) + 2

    def _clamped(self, delta: int) -> int:
        return max(-self.reach, min(self.reach, delta))


def folded(key: int, code: int) -> int:
    return mix(key, code) if code else key


def _code(value: int) -> int:
    return 1 + hash_into(value, (1 << CODE_BITS) - 1)
