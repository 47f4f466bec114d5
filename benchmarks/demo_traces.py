"""Record the demo's traces again, from Debian's sqlite3, perl and LEMON."""

import shlex
from pathlib import Path
from tempfile import TemporaryDirectory

from corewise.files import written_whole
from corewise.studies.files import DEMO_TRACES
from corewise.traces import cwt_writer, open_trace
from corewise.workloads.store import check_installed, record_workload
from corewise.workloads.suite import Workload

INSTRUCTIONS, LEVEL = 2_000_000, 19
JOIN = """
    create table t(id integer primary key, name text, other int);
    with recursive n(i) as (select 0 union all select i + 1 from n limit 40000)
    insert into t select i, printf('%080d', i % 7), i * i % 40009 from n;
    select sum(b.other) from (select 1 from t limit 99), t a cross join t b on b.id = a.other
"""
LOOK_UPS = "$h{$_} = 1 for 1 .. 20000; getppid; $sum += $h{1 + $_ * 7919 % 20000} for 1 .. 1e9"
FROM_THE_START = {"start_at": "__libc_start_main"}
WORKLOADS = [
    Workload(
        "lemon",
        "The network simplex",
        "dimacs-solver -long input",
        prepare="{python}lemon_network 1500",
        debian={"liblemon-utils": "dimacs-solver"},
        skip=70_000_000,
        **FROM_THE_START,
    ),
    Workload(
        "perl",
        "Hash look-ups",
        shlex.join(["perl", "-e", LOOK_UPS]).replace("{", "{{").replace("}", "}}"),
        start_at="getppid",
    ),
    Workload(
        "sqlite",
        "A join",
        shlex.join(["sqlite3", "-init", "/dev/null", ":memory:", JOIN]),
        debian={"sqlite3": "sqlite3"},
        skip=500_000_000,
        **FROM_THE_START,
    ),
]

if __name__ == "__main__":
    check_installed(WORKLOADS)
    for workload in WORKLOADS:
        with TemporaryDirectory() as folder, written_whole(DEMO_TRACES / f"{workload.name}.cwt") as file:
            record_workload(workload, Path(folder, "trace.cwt"), INSTRUCTIONS)
            cwt_writer.write(open_trace(Path(folder, "trace.cwt")), file, LEVEL)
