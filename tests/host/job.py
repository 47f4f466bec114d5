"""What the tests' jobs are made of. They wait for events and never for a time, so load cannot upset them."""

import os
import sys
import time

WIDE = os.sched_getaffinity(0)
PATIENCE_S = 200


def say(*words):
    os.write(1, f"{' '.join(map(str, words))}\n".encode())


def cpus(tid=0):
    return os.sched_getaffinity(tid)


def spin_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        if time.monotonic() > deadline:
            sys.exit("waited in vain")
    return result


def spin_until_narrowed():
    return spin_until(lambda: (mask := cpus()) != WIDE and mask)


def spin_until_widened():
    spin_until(lambda: cpus() == WIDE)
