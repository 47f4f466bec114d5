"""HotSpot's files of temperatures: init, steady, grid and transient."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from corewise.errors import InputError
from corewise.thermal.floorplan import Floorplan, Values
from corewise.thermal.network import node_names
from corewise.thermal.package import HIGHEST_KELVIN, plausible_kelvin
from corewise.thermal.text import number, records

# The text of a temperature is two four-byte words, looked up: the whole Kelvin, then ".25" and a tab.
_WHOLES = np.array([b"%4d" % whole for whole in range(int(HIGHEST_KELVIN) + 1)]).view(np.uint32)
_FRACTIONS = np.array([b".%02d\t" % hundredths for hundredths in range(100)]).view(np.uint32)


def read_nodes(path: str | Path, floorplan: Floorplan) -> Values:
    """An init or steady file: a name and a temperature for every node, in any order."""
    names = node_names(floorplan)
    # A block may be named like another's node, and then the two come in order.
    unread = defaultdict(list)
    for index, name in enumerate(names):
        unread[name.casefold()].append(index)
    kelvin = np.full(len(names), np.nan)
    for place, (name, *values) in records(path):
        if len(values) != 1:
            raise InputError(f"{place}: expected a node's name and its temperature")
        if name.casefold() not in unread:
            raise InputError(f"{place}: the floorplan has no node named {name[:40]!r}")
        if not unread[name.casefold()]:
            raise InputError(f"{place}: {name} is given twice")
        try:
            kelvin[unread[name.casefold()].pop(0)] = plausible_kelvin(number(values[0], name, place))
        except ValueError as error:
            raise InputError(f"{place}: {name}: {error}") from None
    if len(missing := np.flatnonzero(np.isnan(kelvin))):
        raise InputError(
            f"{path}: {len(missing)} of the {len(names)} nodes have no line, the first being"
            f" {names[missing[0]]}; a steady file has them all"
        )
    return kelvin


def nodes_text(floorplan: Floorplan, kelvin: Values) -> bytes:
    lines = zip(node_names(floorplan), kelvin.tolist(), strict=True)
    return "".join(f"{name}\t{value:.2f}\n" for name, value in lines).encode()


def cells_text(kelvin: Values) -> bytes:
    return b"".join(
        b"Layer %d:\n" % depth
        + b"".join([b"%d\t%.2f\n" % cell for cell in enumerate(layer.ravel().tolist())])
        for depth, layer in enumerate(kelvin)
    )


def rows_text(kelvin: Values) -> bytes:
    """Rows of a transient file. Python's own formatting would take longer than the simulation."""
    wholes, hundredths = np.divmod(np.rint(kelvin * 100).astype(np.int32), 100)
    characters = np.stack([_WHOLES[wholes], _FRACTIONS[hundredths]], axis=-1).view(np.uint8)
    characters[:, -1, -1] = ord("\n")
    return characters.tobytes().translate(None, b" ")
