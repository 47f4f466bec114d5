"""Child processes that run one parcel after another. A crash costs only the run that it happened in.

`multiprocessing` will not do: its pools break as a whole, it imports the user's script again, and a
Dask worker may not use it.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from queue import SimpleQueue

from corewise.studies.running.parcel import Outcome, run_packed


class Processes:
    """Any number of threads may call `run`. Each gets an idle child, or a new one."""

    def __init__(self) -> None:
        self._children: list[subprocess.Popen[bytes]] = []
        self._idle: list[subprocess.Popen[bytes]] = []
        self._lock, self._closed = threading.Lock(), False

    def run(self, parcel: bytes) -> Outcome:
        with self._lock:
            if self._closed:
                return "the study was stopped"
            child = self._idle.pop() if self._idle else self._started()
        assert child.stdin and child.stdout
        try:
            pickle.dump(parcel, child.stdin)
            child.stdin.flush()
            outcome: Outcome = pickle.load(child.stdout)
        except OSError, EOFError, ValueError, pickle.UnpicklingError:
            status = _ended(child)
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            return f"its process ended: {how}"
        self._idle.append(child)
        return outcome

    def close(self) -> None:
        with self._lock:
            self._closed = True
        for child in self._children:
            child.kill()
        for child in self._children:
            _ended(child)

    def _started(self) -> subprocess.Popen[bytes]:
        # In a session of its own, Ctrl-C reaches only the parent, which ends it.
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", **os.environ},
            start_new_session=True,
        )
        self._children.append(child)
        return child


def _ended(child: subprocess.Popen[bytes]) -> int:
    with contextlib.suppress(OSError), child:  # Closes its pipes, and waits.
        pass
    return child.wait()


def _serve() -> None:
    def listen() -> None:
        try:
            while True:
                parcels.put(pickle.load(requests))
        finally:  # The parent has gone, perhaps by SIGKILL and in the middle of a run.
            os._exit(0)

    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a policy reads or prints must not mix with the parcels.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    parcels: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=listen, daemon=True).start()
    while True:
        outcome = run_packed(parcels.get())
        with contextlib.suppress(BrokenPipeError):
            pickle.dump(outcome, replies)
            replies.flush()


if __name__ == "__main__":
    _serve()
