"""What a prefetcher's tables would take in hardware."""

from collections.abc import Iterable, Iterator, Sized
from types import ModuleType
from typing import Any

from corewise.jit.declarations import is_array, is_component


def storage_bytes(*holders: object) -> int | None:
    """None if one of them keeps a table whose items have no declared width, as plain Python may."""
    if any(map(_is_uncounted_table, _reached_from(holders))):
        return None
    return -(-sum(map(storage_bits, holders)) // 8)


def storage_bits(root: object) -> int:
    """The size of all the arrays that an object holds, directly or not, each counted once."""
    return sum(item.storage_bits for item in _reached_from(root) if is_array(type(item)))


def _is_uncounted_table(item: object) -> bool:
    if isinstance(item, list | dict):
        return not (item and all(map(storage_bits, _held_by(item))))
    is_constant = isinstance(item, str | tuple | frozenset)
    return isinstance(item, Sized) and not (is_constant or is_array(type(item)) or is_component(type(item)))


def _reached_from(root: object) -> Iterator[Any]:
    seen, waiting = set(), [root]
    while waiting:
        item = waiting.pop()
        if id(item) not in seen:
            seen.add(id(item))
            yield item
            waiting.extend(each for each in _held_by(item) if not isinstance(each, int | float))


def _held_by(item: object) -> Iterable[object]:
    if is_component(type(item)):
        held: dict[str, object] = vars(item)["_held"]
        return held.values()
    if isinstance(item, list | tuple):
        return item
    # Through a class or a module, everything could be reached.
    is_leaf = isinstance(item, type | ModuleType) or is_array(type(item))
    members = {} if is_leaf else getattr(item, "__dict__", {})
    return (item if isinstance(item, dict) else members).values()
