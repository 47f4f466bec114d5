"""What HotSpot's text files have in common: lines of fields, with # for comments."""

import math
import re
from collections.abc import Iterator
from io import StringIO
from pathlib import Path

from corewise.errors import InputError

PASSAGE_CHARACTERS, MOST_LINE_CHARACTERS = 1 << 18, 1 << 20
# Spreadsheets part columns with commas or semicolons, and may quote them.
_SEPARATOR = re.compile(r"\s*[,;]\s*|\s+")
# A spreadsheet's #N/A or #DIV/0! is no comment: in the first column it would hide a whole row.
COMMENT = re.compile(r'#(?<![^\s,;"]#)(?!N/A|(?:DIV/0|NAME|NULL|NUM|REF|VALUE)[!?]).*')
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+(e[-+]?\d+)?", re.IGNORECASE)


def passages(path: str | Path) -> Iterator[tuple[int, str]]:
    """Many whole lines at a time, and the number of the first."""
    first = 1
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            while text := file.read(PASSAGE_CHARACTERS):
                text += file.readline(MOST_LINE_CHARACTERS)
                last_begins = text.rfind("\n", 0, -1) + 1
                if len(text) - last_begins >= MOST_LINE_CHARACTERS:
                    last = first + text.count("\n", 0, last_begins)
                    raise InputError(f"{path}:{last}: a line is at most {MOST_LINE_CHARACTERS:,} characters")
                yield first, text
                first += text.count("\n")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def numbered_lines(path: str | Path) -> Iterator[tuple[int, str]]:
    for first, text in passages(path):
        yield from enumerate(StringIO(text), first)


def records(path: str | Path) -> Iterator[tuple[str, list[str]]]:
    """Each line that says something: its place, as `file:line`, and its fields."""
    for number, line in numbered_lines(path):
        place = f"{path}:{number}"
        if found := fields(line, place):
            yield place, found


def fields(line: str, place: str) -> list[str]:
    return [cell for cell in cells(line, place) if cell]


def cells(line: str, place: str) -> list[str]:
    """The fields, and the empty cells before and between them."""
    content = COMMENT.sub("", line).strip()
    unquoted = content.replace('"', " ")
    for word in unquoted.replace(";", " ").split() if "," in content else ():
        if word != content and _DECIMAL_COMMA.fullmatch(word):
            raise InputError(f"{place}: {word} has a comma in it; write numbers with a decimal point")
    found = _SEPARATOR.split(unquoted.strip())
    while found and not found[-1]:
        found.pop()
    return found


def is_number(field: str) -> bool:
    try:
        return math.isfinite(float(field))
    except ValueError:
        return False


def number(field: str, what: str, place: str) -> float:
    if not is_number(field):
        raise InputError(f"{place}: {what} is {field[:40]!r}, which is not a finite number")
    return float(field)
