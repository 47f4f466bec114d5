"""Fetch and decode. There is no wrong path: fetch halts at a misprediction until it is found out."""

from corewise.jit import component, inline, out_of_line
from corewise.machine.config import MachineConfig
from corewise.machine.core.directions import Bimodal, Perceptron
from corewise.machine.core.targets import NO_TARGET, Targets
from corewise.machine.core.ticks import LAST_TICK, TICK_BITS, step_of
from corewise.machine.memory.cache import HOP_CYCLES, Cache
from corewise.machine.memory.level import FETCH, LINE_BITS
from corewise.machine.memory.tlb import FirstTlb
from corewise.machine.moment import Moment
from corewise.machine.tags import Tags
from corewise.traces.branches import CALL, CONDITIONAL, JUMP

WINDOW_BITS = 4
# To predict an instruction, and to look for it among the decoded ones.
FETCH_CYCLES = 2


@component
class FrontEnd:
    step: int
    decode_cycles: int
    mispredict_cycles: int
    uses_perceptron: bool
    bimodal: Bimodal
    perceptron: Perceptron
    targets: Targets
    decoded: Tags
    itlb: FirstTlb
    l1i: Cache
    moment: Moment
    window: int
    window_was_decoded: bool
    mispredictions: int

    def __init__(self, config: MachineConfig, itlb: FirstTlb, l1i: Cache, moment: Moment) -> None:
        core = config.core
        self.step, self.decode_cycles = step_of(core.fetch_width), core.decode_cycles
        self.mispredict_cycles = core.mispredict_cycles
        self.uses_perceptron = core.predictor == "perceptron"
        self.bimodal, self.perceptron, self.targets = Bimodal(), Perceptron(), Targets()
        self.decoded = Tags(config.decoded_buffer.sets, config.decoded_buffer.ways)
        self.itlb, self.l1i, self.moment = itlb, l1i, moment
        self.window = -1

    @inline
    def enter(self, ip: int, tick: int) -> int:
        """Start on the 16 bytes of code around `ip`. Returns the first tick at which they can dispatch."""
        self.window = ip >> WINDOW_BITS
        slot = self.decoded.find_likely(self.window)
        self.window_was_decoded = slot >= 0
        fetched = (tick >> TICK_BITS) + FETCH_CYCLES
        if slot >= 0:
            self.decoded.touch(slot)
        else:
            fetched = self._fetch(ip, fetched)
        return fetched + self.decode_cycles << TICK_BITS

    @out_of_line
    def _fetch(self, ip: int, cycle: int) -> int:
        self.decoded.insert(self.window)
        self.moment.ip = ip
        line, translated = self.itlb.translate(ip >> LINE_BITS, cycle)
        return self.l1i.first_level_access(line, translated, FETCH) + HOP_CYCLES

    @inline
    def redirect(self, ip: int, kind: int, target: int, tick: int, dispatched: int, done: int) -> int:
        """The tick at which fetch goes on after a branch, or -1 if it falls through as predicted."""
        taken = target != NO_TARGET
        if self.uses_perceptron:
            guess = self.perceptron.predict_and_train(ip, taken)
        else:
            guess = self.bimodal.predict_and_train(ip, taken)
        predicted_target, predicted_taken = self.targets.predict_and_train(ip, kind, target, guess)
        can_fall_through = kind >= CONDITIONAL
        if predicted_target == target and (predicted_taken == taken or not can_fall_through):
            return (tick | LAST_TICK) + 1 if taken else -1
        self.mispredictions += 1
        # The decoder knows a direct target, but it never sees what comes from the decoded buffer.
        only_target_wrong = kind == JUMP or kind == CALL or (can_fall_through and predicted_taken == taken)
        found_out = dispatched - 1 if only_target_wrong and not self.window_was_decoded else done
        return found_out + self.mispredict_cycles << TICK_BITS
