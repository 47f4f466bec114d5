"""Names for the code that a trace runs. They come from the program's files, so they may be any text."""

from typing import Annotated, NamedTuple

from pydantic import FailFast, Field

from corewise.settings import Settings

LONGEST_NAME = 1024


class Span(NamedTuple):
    start: int
    end: int
    name: Annotated[str, Field(max_length=LONGEST_NAME)]


class Place(NamedTuple):
    """`object_address` is the address in the file, as objdump and addr2line know it."""

    object: str | None = None
    object_address: int | None = None
    function: str | None = None
    function_offset: int | None = None


class Symbols(Settings):
    """Each object is a mapping of a file, with what loading added to that file's own addresses."""

    objects: Annotated[list[tuple[Span, int]], FailFast()]
    functions: Annotated[list[Span], FailFast()]

    def place_of(self, ip: int) -> Place:
        """Nothing is said of an address that two objects held in turn."""
        objects = [(span.name, ip - base) for span, base in self.objects if span.start <= ip < span.end]
        if len(objects) != 1:
            return Place()
        around = [(span.name, ip - span.start) for span in self.functions if span.start <= ip < span.end]
        # The innermost function, under the shortest of its aliases.
        function = min(around, key=lambda each: (each[1], len(each[0])), default=(None, None))
        return Place(*objects[0], *function)
