"""Time the recorder beside valgrind's lackey, in CPU seconds of the whole process and its children.

It needs sqlite3, xz, perl, cc and valgrind. Lackey is stopped after `LACKEY_SECONDS`, and its lines
are counted.
"""

import argparse
import random
import resource
import subprocess
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from processes import COREWISE, cost_of

from corewise import workloads
from corewise.report.table import print_table
from corewise.settings import parse_count
from corewise.workloads.programs import MARKER

LACKEY_SECONDS = 15
JOIN = """
    create table t(id integer primary key, other int);
    with recursive n(i) as (select 0 union all select i + 1 from n limit 500000)
    insert into t select i, i * i % 500009 from n;
    select sum(b.other) from (select 1 from t limit 99), t a cross join t b on b.id = a.other
"""
PROGRAMS = {
    "sqlite3": ["sqlite3", ":memory:", JOIN],
    "xz": ["xz", "-6", "-T1", "-c", "words"],
    "perl": ["perl", "-e", "$count{$_ * $_ % 1000003} .= 'x' for 1 .. 1e9"],
    "graph-linked": ["./kernel"],  # Of all the suite it misses the caches most.
}


def cpu_seconds(command: list[str], folder: Path, limit: int | None = None) -> float:
    def limited() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))

    options = {"cwd": folder, "stderr": subprocess.DEVNULL, "preexec_fn": limited if limit else None}
    return cost_of(*command, check=not limit, **options).cpu_seconds


def rates(program: list[str], folder: Path, skip: int, count: int) -> list[float]:
    """Millions a second skipped, recorded and by lackey; their ratio; and bytes an instruction."""
    record = [*COREWISE, "record", "-o", "trace.cwt", "--force", "--kill"]
    cpu_seconds([*record, "true"], folder)  # So that nothing is left to compile.
    skipping = skip / cpu_seconds([*record, f"--skip={skip}", "--count=1", *program], folder)
    steady = [f"--start-at={MARKER}"] if program == PROGRAMS["graph-linked"] else []
    recording = count / cpu_seconds([*record, *steady, f"--count={count}", *program], folder)
    lackey = ["valgrind", "--tool=lackey", "--trace-mem=yes", "--log-file=log", *program]
    seconds = cpu_seconds(lackey, folder, LACKEY_SECONDS)
    with (folder / "log").open("rb") as log:
        theirs = sum(line.startswith(b"I ") for line in log) / seconds
    size = (folder / "trace.cwt").stat().st_size
    return [skipping / 1e6, recording / 1e6, theirs / 1e6, recording / theirs, size / count]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skip", type=parse_count, default="3G")
    parser.add_argument("--count", type=parse_count, default="200M")
    arguments = parser.parse_args()
    with TemporaryDirectory() as name:
        kernel = Path(workloads.__file__).with_name("kernels") / "graph.c"
        subprocess.run(["cc", "-O2", "-DLINKED", kernel, "-o", "kernel"], cwd=name, check=True)
        generator = random.Random(0)
        words = [generator.randbytes(generator.randint(1, 4)).hex() for _ in range(50_000)]
        Path(name, "words").write_text(" ".join(generator.choices(words, k=4_000_000)))
        table = {
            key: rates(each, Path(name), arguments.skip, arguments.count) for key, each in PROGRAMS.items()
        }
    table["geometric mean"] = [geometric_mean(column) for column in zip(*table.values(), strict=True)]
    rows = [[key, *(f"{figure:.4g}" for figure in figures)] for key, figures in table.items()]
    print_table(["M instructions a second", "skip", "record", "lackey", "ratio", "bytes each"], [rows])


if __name__ == "__main__":
    main()
