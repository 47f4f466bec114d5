"""Whether a process may yet size a pool of threads from its affinity.

LLVM's OpenMP, TBB and Rayon do so at their first parallel work, which may follow a long serial phase.
A pool sized under a narrow mask stays small however soon the mask is widened.
"""

import re
from functools import lru_cache
from pathlib import Path

from corewise.host.kernel_files import text_of

# The C library defines the calls and Python wraps them, so their names there tell nothing.
_ALWAYS_NAMES_THEM = re.compile(r"(libc|libpthread|ld)[-.]|(lib)?python")
_CODE = re.compile(r" r.xp [^/\n]*(/.*)")
_CALLS = b"sched_getaffinity", b"pthread_getaffinity_np"
# The names of the functions that a program imports lie near its start.
_SEARCHED_BYTES = 1 << 22


def can_ask_for_affinity(pid: int) -> bool:
    return any(map(_names_the_calls, _CODE.findall(text_of(f"/proc/{pid}/maps"))))


@lru_cache(maxsize=1024)
def _names_the_calls(file_name: str) -> bool:
    path = Path(file_name)
    if _ALWAYS_NAMES_THEM.match(path.name) or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            code = file.read(_SEARCHED_BYTES)
    except OSError:
        return True
    return any(call in code for call in _CALLS)
