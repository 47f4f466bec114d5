"""The errors that are the user's to fix. The command line prints them without a traceback."""

import linecache


class InputError(Exception):
    """Bad input. The message names the file, the place and the cause."""

    def _render_traceback_(self) -> list[str]:
        """What a notebook shows in place of corewise's own frames."""
        return [f"{type(self).__name__}: {printable(str(self))}"]


class ComponentError(InputError):
    """A mistake in a component's source."""

    def __init__(self, filename: str, line: int, cause: str) -> None:
        super().__init__(filename, line, cause)
        self.filename, self.line, self.cause = filename, line, cause

    def __str__(self) -> str:
        return f"{self.filename}:{self.line}: {self.cause}"

    def _render_traceback_(self) -> list[str]:
        """A cell's file name says nothing, so the line is quoted."""
        return [*super()._render_traceback_(), f"    {linecache.getline(self.filename, self.line).strip()}"]


def printable(text: str) -> str:
    """A user's text without the control characters that a terminal would obey."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
