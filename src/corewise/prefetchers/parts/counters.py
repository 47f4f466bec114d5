"""Saturating counters."""

from corewise.jit import Ints


def saturated(count: int, most: int) -> int:
    return max(0, min(count, most))


def vote_for(stride: int, strides: Ints, confidences: Ints, slot: int) -> None:
    """A two-bit counter defends a stride, which is replaced once that has run out."""
    confidences[slot] = saturated(confidences[slot] + (1 if stride == strides[slot] else -1), 3)
    if confidences[slot] == 0:
        strides[slot] = stride
