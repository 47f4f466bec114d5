"""Each module sets up a seeded input, calls `begin`, and runs somebody else's code on it with one thread."""

import os

# The C function behind `begin`, which nothing else calls.
MARKER = "getpgrp"


def begin() -> None:
    os.getpgrp()
