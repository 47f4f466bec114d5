"""Where named functions lie in a mapped ELF file."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from elftools.common.exceptions import ELFError
from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile
from numpy.typing import NDArray

from corewise.recorder.process.mappings import Mapping
from corewise.traces.symbols import LONGEST_NAME, Span

# pyelftools takes tens of microseconds a symbol, and a large program has a million.
_SYMBOL = np.dtype(
    [("name", "<u4"), ("info", "u1"), ("other", "u1"), ("section", "<u2"), ("value", "<i8"), ("size", "<i8")]
)
_UNTYPED, _FUNCTION = 0, 2


def functions_in(mapping: Mapping, names: Collection[str]) -> dict[int, str]:
    """Those of the names that it defines, by address."""
    try:
        found = _file_offsets(mapping.name, Path(mapping.name).stat().st_mtime_ns, frozenset(names))
    except OSError, ELFError:  # Not every file that holds code is ELF, or can still be opened.
        return {}
    addresses = {offset - mapping.offset + mapping.start: name for offset, name in found}
    return {address: name for address, name in addresses.items() if mapping.start <= address < mapping.end}


class Code(NamedTuple):
    """`base` is what loading added to the file's own addresses. A table is its symbols and their strings."""

    base: int
    tables: list[tuple[NDArray[Any], bytes]]

    def functions_around(self, ips: NDArray[np.int64]) -> set[Span]:
        """Those that hold any of the sorted `ips`."""
        found = set()
        for symbols, strings in self.tables:
            starts = self.base + symbols["value"]
            ran = np.searchsorted(ips, starts) < np.searchsorted(ips, starts + symbols["size"])
            for place, value, size in symbols[ran][["name", "value", "size"]].tolist():
                name = strings[place : place + LONGEST_NAME].partition(b"\0")[0].decode(errors="replace")
                found.add(Span(self.base + value, self.base + value + size, name))
        return found


def code_in(mapping: Mapping) -> Code | None:
    try:
        with Path(mapping.name).open("rb") as file:
            elf = ELFFile(file)
            for segment in elf.iter_segments("PT_LOAD"):
                first, size = segment["p_offset"], segment["p_filesz"]
                overlaps = first - (mapping.end - mapping.start) < mapping.offset < first + size
                if overlaps and segment["p_flags"] & P_FLAGS.PF_X:
                    return Code(
                        mapping.start - mapping.offset + first - segment["p_vaddr"], list(_tables(elf))
                    )
    except OSError, ELFError:
        pass
    return None


@lru_cache(1024)
def _file_offsets(path: str, _version: int, names: frozenset[str]) -> list[tuple[int, str]]:
    found = []
    with Path(path).open("rb") as file:
        elf = ELFFile(file)
        for symbols, strings in _tables(elf):
            for name in names:
                places = [each.start() for each in re.finditer(re.escape(name.encode() + b"\0"), strings)]
                for value in symbols["value"][np.isin(symbols["name"], places)].tolist() if places else ():
                    found += [(offset, name) for offset in elf.address_offsets(value)]
    return found


def _tables(elf: ELFFile) -> Iterator[tuple[NDArray[Any], bytes]]:
    for section in elf.iter_sections():
        if section["sh_type"] in ("SHT_DYNSYM", "SHT_SYMTAB"):
            symbols = np.frombuffer(section.data(), _SYMBOL)
            defined = np.isin(symbols["info"] & 15, (_UNTYPED, _FUNCTION)) & (symbols["section"] != 0)
            yield symbols[defined], elf.get_section(section["sh_link"]).data()
