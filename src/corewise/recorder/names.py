"""Gathers the symbols of the code that runs inside the window, and no others."""

import os
from array import array
from collections.abc import Iterable

import numpy as np

from corewise.recorder.process.mappings import Mapping
from corewise.recorder.process.symbols import Code, code_in
from corewise.traces.symbols import Span, Symbols


class Names:
    def __init__(self) -> None:
        self._seen: dict[Mapping, tuple[Code | None, array[int]]] = {}

    def note(self, mapping: Mapping, ips: Iterable[int]) -> None:
        """A file is read at once, since the program may delete it."""
        if mapping not in self._seen:
            self._seen[mapping] = code_in(mapping) if mapping.is_fixed_file else None, array("q")
        self._seen[mapping][1].extend(ips)

    def symbols(self) -> Symbols:
        """A file's folder is left out, since it may name the user."""
        spans: dict[tuple[str, int], Span] = {}
        functions: set[Span] = set()
        for mapping, (code, noted) in self._seen.items():
            name = os.fsencode(mapping.name).rpartition(b"/")[2].decode(errors="replace") or "[anonymous]"
            ips, key = np.unique(noted), (name, code.base if code else mapping.start)
            start, end, _ = spans.get(key, (mapping.start, mapping.end, name))
            spans[key] = Span(min(start, mapping.start), max(end, mapping.end), name)
            functions |= code.functions_around(ips) if code else set()
        return Symbols(
            objects=[(span, base) for (_, base), span in spans.items()], functions=sorted(functions)
        )
