import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from host.trees import Tree

from corewise.host.results import read_results
from corewise.learning.state import load_state

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2, reason="needs Linux and two CPUs"
)

SCHEDULERS = """
import os
from corewise.thermal.scheduler import Scheduler

class Last(Scheduler):
    def place(self, view, task):
        return max(cpu for cpu in range(view.cpus) if view.allowed[cpu])

class Moves(Last):
    def adjust(self, view):
        if os.path.exists("now") and view.first[1] >= 0:
            view.move(view.first[1], 0)

class Raises(Last):
    def adjust(self, view):
        if os.path.exists("now"):
            raise RuntimeError("a mistake")

class Crashes(Last):
    def adjust(self, view):
        if os.path.exists("now"):
            os.kill(os.getpid(), 9)

class Exits(Last):
    def adjust(self, view):
        if os.path.exists("now"):
            os._exit(1)

class FailsToBuild(Last):
    def __init__(self):
        raise RuntimeError("a mistake")

class FailsInSecondPair(Last):
    starts = 0

    def on_start(self, view):
        self.starts += 1
        if self.starts == 2:
            os.kill(os.getpid(), 9)

class Hangs(Last):
    def adjust(self, view):
        if os.path.exists("now"):
            import signal
            assert signal.setitimer(signal.ITIMER_REAL, 0.01)[0], "no alarm was set"
            while True:
                signal.pause()
"""
DIES_WHILE_SAVING = """
import os
from pathlib import Path
from mine import Last

class Counts(Last):
    learned, placed = ("placed",), 0

    def place(self, view, task):
        self.placed += 1
        if os.path.exists("now"):
            Path.replace = lambda *_: os.kill(os.getpid(), 9)
        return super().place(view, task)
"""
LAST = "-s", "mine.py:Last"


class Machine:
    """Two of the real CPUs, of which the second reads cooler."""

    def __init__(self, folder):
        self.folder, self.cpus, tree = folder, sorted(os.sched_getaffinity(0))[:2], Tree(folder / "root")
        for core, cpu in enumerate(self.cpus):
            tree.cpu(cpu, core=core)
        self.sensors = tree.coretemp(0, {"Core 0": 70, "Core 1": 40})
        self.environment = {key: value for key, value in os.environ.items() if key != "OPENBLAS_NUM_THREADS"}
        self.environment["COREWISE_STATE"] = str(folder / "state")
        (folder / "mine.py").write_text(SCHEDULERS)
        (folder / "job.py").symlink_to(Path(__file__).with_name("job.py"))

    def start(self, *arguments, command=("thermal", "run", "--root", "root"), **options):
        defaults = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        defaults["preexec_fn"] = lambda: os.sched_setaffinity(0, self.cpus)
        return subprocess.Popen(
            [sys.executable, "-m", "corewise", *command, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            text=True,
            **defaults | options,
        )

    def run(self, *arguments, feed="", **options):
        process = self.start(*arguments, **options)
        output, errors = process.communicate(feed, timeout=240)
        return process.returncode, output, errors

    def jobs(self, text):
        (self.folder / "jobs.txt").write_bytes(text.encode())
        return "--jobs", "jobs.txt"

    def logged(self, event):
        records = map(json.loads, (self.folder / "log").read_text().splitlines())
        return [record for record in records if record["event"] == event]


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def job(source):
    return "--", sys.executable, "-c", f"from job import *\n{source}"


def test_arguments_streams_and_status_pass_through(machine):
    script = 'printf "[%s]" "$@"; cat; echo oops >&2; exit 7'
    result = machine.run("--", "sh", "-c", script, "sh", "-s", "", "a b", "--", "*", "--help", feed="fed")
    assert result == (7, "[-s][][a b][--][*][--help]fed", "oops\n")


@pytest.mark.parametrize("has_sensors", [True, False])
def test_the_job_inherits_nothing_of_ours(machine, has_sensors):
    if not has_sensors:
        for sensor in machine.sensors.values():
            sensor.unlink()
    machine.environment |= {"LANG": "C", "LC_ALL": "", "LC_CTYPE": ""}
    for command in ["env"], ["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]:
        alone = subprocess.run(command, env=machine.environment, capture_output=True, text=True).stdout
        notes = "corewise: no usable CPU temperature sensors; running unpinned\n" * (not has_sensors)
        assert machine.run("--", *command) == (0, alone, notes)


def test_programs_are_found_and_run_as_by_a_shell(machine):
    (machine.folder / "script").write_text('echo "$1"\n')
    assert machine.run("--", "./script")[0] == 126
    (machine.folder / "script").chmod(0o755)
    assert machine.run("--", "./script", "a b") == (0, "a b\n", "")
    assert machine.run("--", "./absent") == (127, "", "corewise: ./absent: No such file or directory\n")


def test_signals_reach_the_job_and_its_death_is_ours(machine):
    process = machine.start(
        *job(
            "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, [10]); say('ready')\n"
            "say(int(signal.sigwait([10]))); time.sleep(PATIENCE_S)"
        )
    )
    assert process.stdout.readline() == "ready\n"
    process.send_signal(10)
    assert process.stdout.readline() == "10\n"
    process.terminate()
    assert (process.communicate(), process.returncode) == (("", ""), -signal.SIGTERM)


def test_ctrl_c_reaches_the_job_once(machine):
    keyboard, terminal = pty.openpty()
    source = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [2, 10]); say('ready')
while (info := signal.sigwaitinfo([2, 10])).si_signo == 2:
    say('interrupted by', info.si_pid)
"""
    process = machine.start(*job(source), stdin=terminal, preexec_fn=_take_terminal)
    assert process.stdout.readline() == "ready\n"
    os.write(keyboard, b"\x03")
    assert process.stdout.readline() == "interrupted by 0\n"
    process.send_signal(10)
    assert (process.communicate(), process.returncode) == (("", ""), 0)


def _take_terminal():
    os.setsid()
    os.close(os.open(os.ttyname(0), os.O_RDWR))
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def test_a_job_starts_wide_and_is_narrowed_on_every_thread(machine):
    source = """
import threading
idle = threading.Thread(target=threading.Event().wait, daemon=True); idle.start()
say(len(WIDE), *spin_until(lambda: len(mask := cpus()) == 1 and cpus(idle.native_id) == mask and mask))
"""
    assert machine.run("-s", "coolest:among=all", *job(source)) == (0, f"2 {machine.cpus[1]}\n", "")


@pytest.mark.parametrize(
    ("before", "then", "reason"),
    [
        ("", "os.fork() or (spin_until_widened(), os._exit(0)); assert os.wait()[1] == 0", "started"),
        ("", "os.system('true')", "started"),
        (
            # Hashing releases the GIL, so both threads are runnable.
            "import hashlib, threading; go, data = threading.Event(), bytes(1 << 24)\n"
            "work = lambda: spin_until(lambda: hashlib.sha1(data) and cpus() == WIDE)\n"
            "threading.Thread(target=lambda: go.wait() and work()).start()",
            "go.set(); work()",
            "wants more",
        ),
    ],
    ids=["child", "brief child", "second thread"],
)
def test_a_narrowed_job_is_widened_when_it_grows(machine, before, then, reason):
    source = f"{before}\nspin_until_narrowed()\n{then}\nspin_until_widened()"
    assert machine.run(*LAST, "--log", "log", *job(source)) == (0, "", "")
    # Other work on the machine may give it a reason of its own first.
    assert machine.logged("widen")[0]["reason"].startswith((reason, "waits while"))


def test_a_job_that_may_yet_count_its_cpus_is_moved_but_keeps_its_mask(machine):
    (machine.folder / "libpool.so").write_bytes(b"\0sched_getaffinity\0")
    source = f"""
import mmap
code = mmap.mmap(os.open('libpool.so', os.O_RDONLY), 0, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC)
spin_until(lambda: 'decision_us' in open('log').read())
say(len(cpus()))
spin_until(lambda: open('/proc/self/stat').read().split()[38] == '{machine.cpus[1]}')
"""
    assert machine.run(*LAST, "--log", "log", *job(source)) == (0, "2\n", "")
    assert machine.logged("steer")[0]["cpus"] == machine.cpus[1:]


def test_a_daemon_that_a_narrowed_job_leaves_is_unpinned(machine):
    source = "spin_until_narrowed()\nif os.fork(): os._exit(0)\nspin_until_widened(); say('wide')"
    assert machine.run(*LAST, *job(source)) == (0, "wide\n", "")


def test_a_waiting_parent_and_a_job_with_its_own_affinity_are_left_alone(machine):
    source = """
for own in True, False:
    if not (child := os.fork()):
        if own:
            os.sched_setaffinity(0, [min(WIDE)])
            deadline = time.monotonic() + 1.5
            spin_until(lambda: open('log').read() and time.monotonic() > deadline)
        say(*spin_until_narrowed(), len(cpus(os.getppid())))
        os._exit(0)
    os.wait()
"""
    first, second = machine.cpus
    assert machine.run(*LAST, "--log", "log", *job(source)) == (0, f"{first} 2\n{second} 2\n", "")


@pytest.mark.parametrize("pinning", [(), ("--cpus-per-job", 1)])
def test_a_scheduler_moves_a_running_job(machine, pinning):
    source = f"""
spin_until(lambda: cpus() == {{{machine.cpus[1]}}}); open('now', 'w')
spin_until(lambda: cpus() == {{{machine.cpus[0]}}})
"""
    assert machine.run("-s", "mine.py:Moves", "--log", "log", *pinning, *job(source)) == (0, "", "")
    assert machine.logged("move")[0]["cpus"] == machine.cpus[:1]


@pytest.mark.parametrize(
    ("scheduler", "cause"), [("Raises", "a mistake"), ("Exits", "status 1"), ("Hangs", "hung")]
)
def test_jobs_outlive_a_failed_scheduler_unpinned(machine, scheduler, cause):
    source = "spin_until_narrowed(); open('now', 'w'); spin_until_widened(); say('done'); sys.exit(3)"
    status, output, errors = machine.run("-s", f"mine.py:{scheduler}", *job(source))
    assert (status, output, errors.count("\n")) == (3, "done\n", 1)
    assert cause in errors


def test_a_crash_that_cannot_be_reported_costs_no_job(machine):
    source = "open('now', 'w'); spin_until(lambda: len(cpus()) == 2); say('done')"
    with Path("/dev/full").open("w") as full:
        result = machine.run("-s", "mine.py:Crashes", "--cpus-per-job", 1, *job(source), stderr=full)
    assert result == (0, "done\n", None)


def test_a_daemon_that_a_pinned_job_leaves_is_unpinned(machine):
    source = "say(len(WIDE))\nif not os.fork(): spin_until(lambda: len(cpus()) == 2); say('wide')"
    assert machine.run(*LAST, "--cpus-per-job", 1, *job(source)) == (0, "1\nwide\n", "")


def test_a_job_is_unpinned_if_corewise_is_killed(machine):
    source = "spin_until_narrowed(); os.kill(os.getppid(), 9); spin_until_widened(); say('done')"
    assert machine.run(*LAST, *job(source)) == (-9, "done\n", "")


def test_sensors_that_fail_are_survived(machine):
    first, second = machine.sensors.values()
    source = f"os.unlink('{first}'); open('{second}', 'w').write('?'); spin_until(lambda: len(cpus()) == 2)"
    status, _, errors = machine.run(*LAST, "--cpus-per-job", 1, *job(source))
    assert (status, errors.count("\n")) == (0, 1)
    assert "stopped answering" in errors


def test_two_invocations_take_different_cpus(machine):
    both = [machine.start(*LAST, "--cpus-per-job", 1, *job("say(*WIDE); sys.stdin.read()")) for _ in range(2)]
    chosen = [int(process.stdout.readline()) for process in both]
    for process in both:
        process.communicate()
    assert sorted(chosen) == machine.cpus


def test_a_file_of_jobs_runs_so_many_at_a_time(machine):
    # The first two can end only if they run together.
    os.mkfifo(machine.folder / "pipe")
    text = "\ufeffcat pipe\r\n\r\n# note\r\necho a >pipe\r\n"
    status, output, _ = machine.run("--log", "log", "-P", 2, *machine.jobs(text + "exit 5\nexit 6\necho b"))
    assert (status, sorted(output.split())) == (5, ["a", "b"])
    events = sorted(machine.logged("start") + machine.logged("end"), key=lambda event: event["s"])
    assert np.cumsum([1 if event["event"] == "start" else -1 for event in events]).max() == 2
    assert [event["job"] for event in machine.logged("start")] == [1, 4, 5, 6, 7]


def test_a_signal_ends_the_running_jobs_and_starts_no_more(machine):
    process = machine.start("-P", 1, *machine.jobs("sh -c 'echo ready; exec sleep 999'; echo a\necho b\n"))
    assert process.stdout.readline() == "ready\n"
    process.terminate()
    assert (process.communicate(timeout=240)[0], process.returncode) == ("", -signal.SIGTERM)


def test_mistakes_are_refused_before_any_job_runs(machine):
    for arguments, cause in [
        (("-s", "relata", "--", "echo"), "did you mean 'releta'"),
        (("-s", "releta:alpha=7", "--", "echo"), "alpha"),
        (("--log", "mine.py", "--", "echo"), "is not a log"),
        (("--cpus-per-job", 3, "--", "echo"), "only 2 CPUs"),
        (machine.jobs("echo a\nrm -r \\\n  b\n"), "jobs.txt:2: ends in a backslash"),
        ((), "either"),
    ]:
        status, output, errors = machine.run(*arguments)
        assert (status, output, errors.count("\n")) == (2, "", 1)
        assert cause in errors


def test_what_is_learned_persists_and_a_damaged_file_is_replaced(machine):
    def learn():
        errors = machine.run("-s", "releta:values=table", "--cpus-per-job", 1, *machine.jobs("true\n" * 5))[2]
        return load_state(*machine.folder.glob("state/*/*.state")).arrays["agent.exploration.decided"], errors

    assert [learn() for _ in range(2)] == [(5, ""), (10, "")]
    (path,) = machine.folder.glob("state/*/*.state")
    path.write_bytes(path.read_bytes()[:100])
    assert learn() == (5, f"corewise: {path} is damaged, so releta:values=table starts afresh\n")


def test_a_kill_while_saving_leaves_the_state_whole(machine):
    (machine.folder / "dies.py").write_text(DIES_WHILE_SAVING)
    arguments = "-s", "dies.py:Counts", "--cpus-per-job", 1, "--", "true"
    assert machine.run(*arguments) == (0, "", "")
    (machine.folder / "now").touch()
    assert machine.run(*arguments)[0] == 0
    assert load_state(*machine.folder.glob("state/*/.*.part")).arrays["placed"] == 2
    assert load_state(*machine.folder.glob("state/*/*.state")).arrays["placed"] == 1


def test_every_round_reads_the_same_input(machine):
    (machine.folder / "input").write_text("read already\na\n")
    with (machine.folder / "input").open("rb", buffering=0) as file:
        file.readline()
        status, output, table = machine.run(*LAST, "--ab", 1, "--", "cat", stdin=file, feed=None)
    assert (status, output) == (0, "a\n" * 3)
    assert "placed no job in 1 of 1 rounds" in table


def test_a_comparison_ignores_an_idle_pipe_and_refuses_one_with_input(machine):
    reader, writer = os.pipe()
    # The job's `cat` would wait for ever on the pipe, and its `echo` is a writer that starts late.
    arguments = *LAST, "--ab", 1, "--", "sh", "-c", f"cat; echo ran; echo late >/dev/fd/{writer}"
    for output in "ran\n" * 3, "":
        result = machine.run(*arguments, stdin=reader, feed=None, pass_fds=[writer])
        assert result[:2] == (2, output)
        assert "cannot repeat input from a pipe" in result[2]
    os.close(reader)
    os.close(writer)


@pytest.mark.parametrize(("scheduler", "rounds"), [("FailsToBuild", 0), ("FailsInSecondPair", 4)])
def test_a_comparison_is_abandoned_when_its_scheduler_fails(machine, scheduler, rounds):
    arguments = "-s", f"mine.py:{scheduler}", "--ab", 3, "--cpus-per-job", 1, "--log", "log", "--", "echo"
    status, output, errors = machine.run(*arguments)
    assert (status, output, errors.count("\n")) == (1, "\n" * rounds, 2)
    assert errors.endswith("the scheduler failed, so the comparison was abandoned\n")
    if rounds:
        first, _ = read_results(machine.folder / "log")
        assert "Left out 1 pair" in first["notes"][0]


def test_an_interrupt_spoils_a_round_even_if_the_job_ends_well(machine):
    script = "[ -e 2 ] && { trap '' TERM; kill $PPID; }; [ -e 1 ] && touch 2; touch 1"
    result = machine.run(*LAST, "--ab", 1, "--log", "log", "--", "sh", "-c", script)
    assert result == (-15, "", "corewise: the run was interrupted, so the comparison was abandoned\n")
    assert [each["interrupted"] for each in machine.logged("finish")] == [False, False, True]


def test_a_log_is_kept_with_standard_input_closed(machine):
    assert machine.run(*LAST, "--log", "log", "--", "true", preexec_fn=lambda: os.close(0)) == (0, "", "")
    assert machine.logged("done")


def test_without_sensors_the_lack_of_a_log_is_mentioned(machine):
    for sensor in machine.sensors.values():
        sensor.unlink()
    assert machine.run("--log", "log", "--", "true")[2].endswith("and writing nothing to log\n")


def test_simulated_temperatures_follow_the_load_into_the_report(machine):
    source = """
import json
say(*WIDE)
if len(WIDE) == 1:
    readings = lambda: [json.loads(line) for line in open('log') if line.endswith(']}\\n')]
    spin_until(lambda: max(readings()[-1]['celsius']) > 45)
"""
    arguments = "--simulate", "--ab", 2, "--cpus-per-job", 1, "--log", "log", *job(source)
    status, output, table = machine.run(*arguments)
    assert (status, [len(line.split()) for line in output.splitlines()]) == (0, [2, 2, 1, 1, 2])
    assert "simulated" in table and "predictive" in table and "linux" in table
    report = machine.run("log", "-o", "page.html", "--json", command=("thermal", "report"))[1]
    runs = json.loads(report)["runs"]
    assert [run["scheduler"] for run in runs] == ["linux", "predictive", "predictive", "linux"]
    assert [run["seed"] for run in runs] == [0, 0, 1, 1]
    assert runs[1]["max_peak_c"] > 45
    assert "Temperature over time" in (machine.folder / "page.html").read_text()
