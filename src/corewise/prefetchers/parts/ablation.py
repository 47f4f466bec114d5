"""The setting `without`, which switches parts of a prefetcher off."""

from collections.abc import Collection

from corewise.settings import unknown


def left_out(without: str, what: str, known: Collection[str]) -> set[str]:
    """`without` is as in "data/type"."""
    names = {name.strip().lower() for name in without.split("/")} - {""}
    if strangers := names - set(known):
        raise ValueError(unknown(what, min(strangers), known))
    return names
