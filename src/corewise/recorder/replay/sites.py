"""Which call of the allocator each address came from."""

from corewise.jit import Int64s, component
from corewise.recorder.log import ENTRY_WORDS, RETURN_WORDS, Event, event_words
from corewise.recorder.process.mappings import ADDRESS_LIMIT
from corewise.recorder.replay.spans import Spans

ALIGNMENT_BITS = 4
_STACK, _CALLER, _FIRST, _SECOND, _THIRD = range(1, ENTRY_WORDS)
_RESULT, _OUT = range(1, RETURN_WORDS)


@component
class Sites:
    """Freed memory keeps its site until it is allocated or mapped again."""

    callers: Spans
    # The outermost call that has not returned, and what the innermost asks for.
    stack: int
    caller: int
    size: int
    has_out_parameter: bool

    def __init__(self) -> None:
        self.callers = Spans(ALIGNMENT_BITS)

    def follow(self, log: Int64s, at: int) -> None:
        """Take in the event at that word of the log."""
        event = log[at]
        if event == Event.RETURN:
            failed = self.has_out_parameter and log[at + _RESULT] & 0xFFFFFFFF != 0
            start = log[at + (_OUT if self.has_out_parameter else _RESULT)]
            if 0 < start < ADDRESS_LIMIT and not failed:
                self.callers.assign(start, start + self.size, self.caller)
            self.stack = 0
            return
        if log[at + _STACK] > self.stack:
            self.stack, self.caller = log[at + _STACK], max(log[at + _CALLER], 0)
        self.has_out_parameter = event == Event.OUT_PARAMETER
        size = log[
            at + (_THIRD if self.has_out_parameter else _FIRST if event == Event.SIZE_FIRST else _SECOND)
        ]
        self.size = (size * log[at + _FIRST] if event == Event.COUNT_AND_SIZE else size) % ADDRESS_LIMIT

    def follow_all(self, log: Int64s) -> None:
        at = 0
        while at < len(log):
            self.follow(log, at)
            at += event_words(log[at])
