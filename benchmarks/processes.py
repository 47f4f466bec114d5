"""What a whole process costs, with its children."""

import os
import subprocess
import sys
from typing import NamedTuple

COREWISE = sys.executable, "-m", "corewise"


class Cost(NamedTuple):
    """The peak is at least this process's own memory at the time, so measure before loading much."""

    cpu_seconds: float
    peak_megabytes: float


def cost_of(*command: object, check: bool = True, **options: object) -> Cost:
    # An installed program has its bytecode, and compiling that would be half of a short run.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    words = [str(word) for word in command]
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, env=environment, **options)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if check and process.returncode:
        sys.exit(f"failed: {process.args}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
