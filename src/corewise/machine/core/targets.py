"""Prediction of a branch's target, with the tables of ChampSim's `basic_btb`."""

from corewise.jit import Bytes, Int64s, Ring, component, inline
from corewise.machine.tags import Tags
from corewise.traces.branches import CALL, CONDITIONAL, INDIRECT_CALL, INDIRECT_JUMP, RETURN

SETS, WAYS = 1024, 8
INDIRECT_TARGETS, RETURN_DEPTH, CALL_SIZES = 4096, 64, 1024
USUAL_CALL_BYTES, LONGEST_CALL_BYTES = 4, 10
NO_TARGET = 0


@component
class Targets:
    tags: Tags
    targets: Int64s
    kinds: Bytes
    indirect_targets: Ring
    history: int  # Of the conditional branches, the latest in the lowest bit.
    calls: Ring
    top: int
    depth: int
    call_bytes: Ring  # A trace has no instruction lengths, so they are learned from the returns.

    def __init__(self) -> None:
        self.tags, self.targets, self.kinds = Tags(SETS, WAYS), Int64s(SETS * WAYS), Bytes(SETS * WAYS)
        self.indirect_targets = Ring(INDIRECT_TARGETS)
        self.calls, self.call_bytes = Ring(RETURN_DEPTH), Ring(CALL_SIZES, fill=USUAL_CALL_BYTES)

    @inline
    def predict_and_train(self, ip: int, kind: int, target: int, predicted_taken: bool) -> tuple[int, bool]:
        """The predicted target and direction. `target` is `NO_TARGET` for a branch that falls through."""
        slot, predicted = self.tags.find_likely(ip >> 2), NO_TARGET
        if slot >= 0:
            known_kind = self.kinds[slot]
            predicted = self.targets[slot]
            if known_kind != CONDITIONAL:
                predicted, predicted_taken = self._unconditional_target(ip, known_kind, predicted), True
            self.tags.touch(slot)
        elif target != NO_TARGET:
            slot = self.tags.insert(ip >> 2)
        if slot >= 0:
            self.kinds[slot] = kind
            self.targets[slot] = target if target != NO_TARGET else self.targets[slot]
        if kind == CONDITIONAL:
            self.history = (self.history << 1 | (target != NO_TARGET)) & 0xFFFFFFFF
        else:
            self._train_unconditional(ip, kind, target)
        return predicted if predicted_taken else NO_TARGET, predicted_taken

    def _unconditional_target(self, ip: int, kind: int, last_target: int) -> int:
        if kind == RETURN:
            return self.calls[self.top] + self.call_bytes[self.calls[self.top]] if self.depth else NO_TARGET
        if kind == INDIRECT_JUMP or kind == INDIRECT_CALL:
            return self.indirect_targets[ip >> 2 ^ self.history]
        return last_target

    def _train_unconditional(self, ip: int, kind: int, target: int) -> None:
        if kind == CALL or kind == INDIRECT_CALL:
            self.top, self.depth = self.top + 1, min(self.depth + 1, RETURN_DEPTH)
            self.calls[self.top] = ip
        if kind == INDIRECT_JUMP or kind == INDIRECT_CALL:
            self.indirect_targets[ip >> 2 ^ self.history] = target
        if kind == RETURN and self.depth:
            call = self.calls[self.top]
            self.top, self.depth = self.top - 1, self.depth - 1
            if abs(target - call) <= LONGEST_CALL_BYTES:
                self.call_bytes[call] = abs(target - call)
