"""Records a real program: `process` steers it, `translation` makes it log, and `replay` makes the trace."""

import platform

from corewise.errors import InputError


def check_platform() -> None:
    """Call it before importing any module of this package."""
    system, processor = platform.system(), platform.machine()
    if (system, processor) != ("Linux", "x86_64"):
        raise InputError(
            f"recording needs Linux on x86-64, and this is {system} on {processor}; "
            "a trace that was recorded there runs anywhere"
        )
