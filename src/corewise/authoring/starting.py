"""A new policy's file."""

import keyword
import os
import re
import sys
from importlib.resources import files
from pathlib import Path

from corewise.errors import InputError
from corewise.files import written_whole

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")


def start_policy(kind: str, typed: str) -> str:
    """Write the template of a prefetcher or a scheduler, and give its `FILE.py:CLASS`."""
    stem = Path(typed).name.removesuffix(".py")
    if not _NAME.fullmatch(stem):
        raise InputError(f"{typed!r}: a name is a letter, then letters, digits, - or _")
    words = re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z\d]+", stem)
    module = Path(typed).stem if typed.endswith(".py") else "_".join(words).lower()
    name = "".join(word[0].upper() + word[1:] for word in words)
    template = files("corewise.authoring.templates").joinpath(f"{kind}.py").read_text()
    imported = re.findall(r"\w+", template.partition("@component")[0])
    # A file named random.py would break every script that is run from its folder.
    if (
        module in {*sys.stdlib_module_names, "corewise", "numpy"}
        or name in imported
        or keyword.iskeyword(name)
    ):
        raise InputError(f"{typed}: Python or corewise uses that name; try my-{stem.lower()}")
    path = Path(typed).with_name(f"{module}.py")
    if os.path.lexists(path):
        raise InputError(f"{path}: exists already; choose another name")
    with written_whole(path) as file:
        file.write(template.replace("class Template(", f"class {name}(").encode())
    return f"{path}:{name}"
