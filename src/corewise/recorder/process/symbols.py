"""Where named functions lie in a mapped ELF file."""

import re
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

import numpy as np
from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from corewise.recorder.process.mappings import Mapping

# pyelftools takes tens of microseconds a symbol, and a large program has a million.
_SYMBOL = np.dtype(
    [("name", "<u4"), ("info", "u1"), ("other", "u1"), ("section", "<u2"), ("value", "<i8"), ("size", "<i8")]
)
_UNTYPED, _FUNCTION = 0, 2


def functions_in(mapping: Mapping, names: Collection[str]) -> dict[int, str]:
    """Those of the names that it defines, by address."""
    try:
        found = _file_offsets(mapping.name, Path(mapping.name).stat().st_mtime_ns, frozenset(names))
    except (OSError, ELFError):  # Not every file that holds code is ELF, or can still be opened.
        return {}
    addresses = {offset - mapping.offset + mapping.start: name for offset, name in found}
    return {address: name for address, name in addresses.items() if mapping.start <= address < mapping.end}


@lru_cache(1024)
def _file_offsets(path: str, _version: int, names: frozenset[str]) -> list[tuple[int, str]]:
    found = []
    with Path(path).open("rb") as file:
        elf = ELFFile(file)
        for section in elf.iter_sections():
            if section["sh_type"] in ("SHT_DYNSYM", "SHT_SYMTAB"):
                symbols = np.frombuffer(section.data(), _SYMBOL)
                symbols = symbols[
                    np.isin(symbols["info"] & 15, (_UNTYPED, _FUNCTION)) & (symbols["section"] != 0)
                ]
                strings = elf.get_section(section["sh_link"]).data()
                for name in names:
                    places = [each.start() for each in re.finditer(re.escape(name.encode() + b"\0"), strings)]
                    for value in (
                        symbols["value"][np.isin(symbols["name"], places)].tolist() if places else ()
                    ):
                        found += [(offset, name) for offset in elf.address_offsets(value)]
    return found
