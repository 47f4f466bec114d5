"""What a learner has learned, as plain arrays with dotted names."""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corewise.jit import Array
from corewise.jit.declarations import is_component, layout_of


def saved(learner: object, fields: Iterable[str]) -> dict[str, NDArray[Any]]:
    """Copies of these fields. A field that is a component stands for all of its own."""
    return {name: np.array(_content(owner, field)) for name, owner, field in _leaves(learner, fields)}


def restore(learner: object, fields: Iterable[str], arrays: Mapping[str, NDArray[Any]]) -> None:
    """The reverse of `saved`. Arrays that do not fit raise ValueError, and then nothing is changed."""
    leaves = list(_leaves(learner, fields))
    for name, owner, field in leaves:
        now = np.asarray(_content(owner, field))
        if name not in arrays or (arrays[name].shape, arrays[name].dtype) != (now.shape, now.dtype):
            raise ValueError(f"{name} is missing, or has another size or type")
        if not np.isfinite(arrays[name]).all():
            raise ValueError(f"{name} is not finite")
    for name, owner, field in leaves:
        if arrays[name].ndim:
            _content(owner, field)[...] = arrays[name]
        else:
            setattr(owner, field, arrays[name].item())


def _leaves(learner: object, fields: Iterable[str]) -> Iterator[tuple[str, object, str]]:
    for name in fields:
        *path, field = name.split(".")
        owner = reduce(getattr, path, learner)
        kind = type(getattr(owner, field))
        if is_component(kind):
            yield from _leaves(learner, [f"{name}.{inner}" for inner in layout_of(kind)])
        else:
            yield name, owner, field


def _content(owner: object, field: str) -> Any:
    value = getattr(owner, field)
    return value.values if isinstance(value, Array) else value
