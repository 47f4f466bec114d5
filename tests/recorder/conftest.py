import platform
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    if not (shutil.which("cc") and shutil.which("c++")):
        pytest.skip("needs C and C++ compilers")
    folder, sources = tmp_path_factory.mktemp("programs"), Path(__file__).with_name("programs")

    def built(name, source, *options):
        compiler = "c++" if source.endswith(".cc") else "cc"
        subprocess.run(
            [compiler, "-O1", "-w", "-pthread", *options, sources / source, "-o", folder / name], check=True
        )
        return str(folder / name)

    return SimpleNamespace(
        cases=built("cases", "cases.c"),
        static=built("static", "cases.c", "-static", "-DSTATIC"),
        exceptions=built("exceptions", "exceptions.cc"),
        plugins=[built(f"{n}.so", "plugin.c", "-shared", "-fPIC", f"-DANSWER={n}") for n in (1, 2)],
    )
