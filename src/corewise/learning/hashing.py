"""Hashes and random numbers that use only the low 64 bits of a product, so Python and compiled code agree."""

from corewise.jit import component


def mix(state: int, value: int) -> int:
    """Fold `value` into a 32-bit hash. Chain calls to hash several values."""
    product = (state * 0x5BD1E995 ^ value ^ value >> 29) * 0x2545F4914F6CDD1D >> 32 & 0xFFFFFFFF
    return product ^ product >> 15


def hash_into(value: int, buckets: int) -> int:
    """A bucket from 0 to `buckets` - 1."""
    return mix(1, value) * buckets >> 32


@component
class Random:
    state: int
    draws: int

    def __init__(self, seed: int) -> None:
        self.state = mix(mix(7, seed), 1)

    def bits(self) -> int:
        """32 random bits."""
        self.draws += 1
        return mix(mix(self.state, self.draws), self.draws >> 16)

    def below(self, limit: int) -> int:
        return self.bits() * limit >> 32

    def uniform(self) -> float:
        return self.bits() / 4294967296.0
