"""Records the suite's workloads into a folder, once."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory

from corewise.errors import InputError
from corewise.files import cache_folder, make_folder
from corewise.recorder import check_platform
from corewise.settings import unknown
from corewise.workloads.suite import GROUPS, VERSION, WINDOW, WORKLOADS, Workload
lazy from corewise.recorder.process.launch import Command
lazy from corewise.recorder.recording import record
lazy from corewise.recorder.window import Bounds

_HERE = Path(__file__).parent
# Nothing of the user's reaches a trace, and each program keeps to one thread.
ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    **dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"),
}


def chosen(names: Iterable[str]) -> list[Workload]:
    """Each name is a workload's or a group's."""
    expanded = [each for name in names for each in GROUPS.get(name, [name])]
    for name in expanded:
        if name not in WORKLOADS:
            raise InputError(unknown("workload", name, [*WORKLOADS, *GROUPS]))
    return [WORKLOADS[name] for name in dict.fromkeys(expanded)]


def path_of(workload: Workload) -> Path:
    return cache_folder() / f"suite-{VERSION}" / f"{workload.name}.cwt"


def record_missing(workloads: list[Workload], announce: Callable[[str], None]) -> None:
    missing = [workload for workload in workloads if not path_of(workload).exists()]
    if missing:
        check_platform()
        check_installed(missing)
    for number, workload in enumerate(missing, 1):
        announce(f"Recording {workload.name} ({number} of {len(missing)})")
        make_folder(cache_folder(), private=True)  # It also holds code that will be run.
        make_folder(path_of(workload).parent)
        record_workload(workload, path_of(workload))


def check_installed(workloads: list[Workload]) -> None:
    installed = {each.name.lower() for each in distributions()}
    pypi = sorted({name for workload in workloads for name in workload.pypi} - installed)
    debian = sorted(
        {
            package
            for workload in workloads
            for package, brought in workload.debian.items()
            if not (
                shutil.which(brought, path=ENVIRONMENT["PATH"])
                or (brought[0] == "/" and Path(brought).exists())
            )
        }
    )
    commands = [
        f"`{tool} install {' '.join(names)}`" for tool, names in (("pip", pypi), ("apt", debian)) if names
    ]
    if commands:
        raise InputError(f"the suite needs programs that are missing here: run {' and '.join(commands)}")


def record_workload(workload: Workload, path: Path, count: int = WINDOW) -> None:
    with TemporaryDirectory(prefix="corewise-") as name, Path(name, "messages").open("w+b") as messages:
        folder = Path(name)
        try:
            if workload.prepare:
                with (folder / "input").open("wb") as printed:
                    subprocess.run(
                        _arguments(workload.prepare),
                        cwd=folder,
                        env=ENVIRONMENT,
                        check=True,
                        stdout=printed,
                        stderr=messages,
                    )
            with Path(os.devnull).open("r+b") as nothing:
                descriptors = {0: nothing.fileno(), 1: nothing.fileno(), 2: messages.fileno()}
                command = Command(_arguments(workload.command), ENVIRONMENT, folder, descriptors)
                record(
                    command, path, Bounds(workload.skip, count, workload.start_at), kill=True
                ).program.join()
        except (InputError, subprocess.CalledProcessError) as error:
            last_words = Path(messages.name).read_text(errors="replace").strip().splitlines()[-1:]
            raise InputError(": ".join([workload.name, str(error), *last_words])) from None


def _arguments(command: str) -> list[str]:
    interpreter = "env", f"PYTHONPATH={_HERE.parents[1]}", "PYTHONHASHSEED=0", sys.executable
    python = f"{shlex.join(interpreter)} -m {__package__}.programs."
    return shlex.split(command.format(python=python, here=shlex.quote(str(_HERE))))
