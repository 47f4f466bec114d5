"""A user's own policy: from a new file, a notebook, a package or a plain class, and its contract."""

import random
import sys

import numpy as np
import pytest
from in_process import cli
from IPython.core.interactiveshell import InteractiveShell
from support import SQLITE, cli_json, mixed_program, simulate
from traitlets.config import Config

import corewise
from corewise import InputError
from corewise.authoring.starting import start_policy
from corewise.jit import Ints, component
from corewise.machine.prefetcher import Access, Placement, Prefetcher
from corewise.studies.policies.prefetchers import parse_choice
from corewise.thermal.scheduler import Scheduler
from corewise.traces import save_trace, synthetic

MIXED = mixed_program(2000).trace("mixed")
SHORT = {"warmup": 0, "instructions": "20k"}
PLAIN = """
from corewise.machine.prefetcher import Prefetcher
class Ahead(Prefetcher):
    def on_access(self, access):
        access.prefetch(access.line + 1)
"""


def requested(run):
    return run["prefetchers"]["l1d"]["requested"]


@pytest.mark.parametrize("kind", ["prefetcher", "scheduler"])
def test_a_new_file_keeps_the_contract_with_and_without_the_compiler(kind, tmp_path):
    typed = start_policy(kind, str(tmp_path / "my-L2idea"))
    assert typed == f"{tmp_path}/my_l2_idea.py:MyL2Idea"
    assert all(line.startswith("ok") for line in corewise.check(typed, scheduler=kind == "scheduler"))

    def outcome():
        if kind == "prefetcher":
            return simulate(MIXED, typed)
        return corewise.compare_schedulers(typed, seeds=0, training_tasks=0, warmup_s=0, measured_s=3)[-1]

    compiled, path = outcome(), tmp_path / "my_l2_idea.py"
    path.write_text(path.read_text().replace("@component", ""))
    assert outcome() == compiled


def test_the_commands_write_and_check_a_file(tmp_path):
    assert cli("new", "prefetcher", "mine", cwd=tmp_path).stdout == "mine.py:Mine\n"
    (tmp_path / "mine.py").write_text(PLAIN.replace("access.line", "access.byte_address"))
    done = cli("check", "prefetcher", "mine.py:Ahead", cwd=tmp_path)
    assert done.returncode == 0 and "none was used" in done.stdout


def test_a_dictionary_is_not_reported_as_free_storage(tmp_path):
    (tmp_path / "mine.py").write_text(PLAIN + "    def __init__(self):\n        self.seen = {}\n")
    window = SQLITE, "--instructions", "20k"
    assert "no figure for its storage" in cli("check", "prefetcher", "mine.py:Ahead", cwd=tmp_path).stdout
    alone = cli("run", *window, "--l1d", "mine.py:Ahead", cwd=tmp_path).stdout
    assert alone.split()[-3:] == ["storage", "bytes", "-"]
    compared = cli("compare", *window, "-p", "ip-stride", "-p", "mine.py:Ahead+sms", cwd=tmp_path).stdout
    counted, unknown = (line.split()[-1] for line in compared.strip().splitlines()[-2:])
    assert float(counted) > 0 and unknown == "-"


@pytest.mark.parametrize(
    "name", ["mine", "Mine", "link", "random", "access", "none", "2fast", "a b", "", "no/where"]
)
def test_new_overwrites_nothing_and_refuses_names_that_would_not_work(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text("precious")
    (tmp_path / "link.py").symlink_to("missing.py")
    with pytest.raises(InputError):
        start_policy("prefetcher", name)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link.py", "mine.py"]
    assert (tmp_path / "mine.py").read_text() == "precious"


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell(config=Config(HistoryManager={"enabled": False}), ipython_dir=str(tmp_path))

    def cell(source):
        done = shell.run_cell(source, store_history=True)
        done.raise_error()
        return done.result

    return cell


def test_a_class_in_a_cell_is_compiled_and_follows_what_it_uses(notebook):
    notebook("""
import corewise
from corewise.jit import component
from corewise.machine.prefetcher import Access, Prefetcher
DEGREE = 1

@component
class Mine(Prefetcher):
    def on_access(self, access: Access) -> None:
        for ahead in range(DEGREE):
            access.prefetch(access.line + 1 + ahead)
""")
    measure = f"corewise.run({str(SQLITE)!r}, Mine, warmup=0, instructions='20k')"
    once = requested(notebook(measure))
    notebook("DEGREE = 2")
    assert requested(notebook(measure)) > 1.9 * once > 0
    notebook(
        "@component\nclass Mine(Prefetcher):\n  def on_access(self, access: Access) -> None:\n    access.lien"
    )
    with pytest.raises(InputError, match=r":4: .*'lien'"):
        notebook(measure)


def test_an_installed_package_offers_policies_by_name(tmp_path, monkeypatch):
    (tmp_path / "offered.py").write_text(PLAIN + "class Faulty(Ahead):\n    def on_fill(self, fill): 1 / 0\n")
    (record := tmp_path / "offered-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: offered\nVersion: 1\n")
    (record / "entry_points.txt").write_text(
        "[corewise.prefetchers]\nahead = offered:Ahead\nfaulty = offered:Faulty\ngone = offered:Gone\n"
        "sms = offered:Ahead\n[corewise.schedulers]\nconfused = offered:Ahead\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert corewise.run(SQLITE, "ahead@l2", **SHORT)["prefetchers"]["l2"]["requested"] > 0
    assert parse_choice("sms").kind.__name__ == "Sms"
    mistakes = {"ahaed": "did you mean 'ahead'", "gone": "cannot load", "faulty": r"offered\.py:7: ZeroDiv"}
    for name, message in mistakes.items():
        with pytest.raises(InputError, match=message):
            corewise.run(SQLITE, name, **SHORT)
    with pytest.raises(InputError, match="not a subclass of Scheduler"):
        corewise.compare_schedulers("confused")


@pytest.mark.parametrize("statement", ["import my_distances", "lazy import my_later_distances"])
def test_a_file_never_gets_another_files_neighbour(tmp_path, statement):
    for version in "old", "new":
        (folder := tmp_path / version).mkdir()
        (folder / "mine.py").write_text(f"{statement}\n{PLAIN}")
        (folder / f"{statement.split()[-1]}.py").write_text("")
    parse_choice(f"{tmp_path}/old/mine.py:Ahead")
    with pytest.raises(InputError, match="rename one"):
        parse_choice(f"{tmp_path}/new/mine.py:Ahead")


class Curious(Prefetcher):
    """It makes every kind of call on the machine, and its requests depend on the answers."""

    needs = frozenset({"values", "memory"})
    seen: Ints

    def __init__(self) -> None:
        self.seen = Ints(1, bits=60)

    def on_access(self, access: Access) -> None:
        machine = access.machine
        self.seen[0] += machine.latest_value() % 7 + machine.read(access.byte_address, size=4) % 5
        self.seen[0] += int(100 * (machine.mshr_occupancy() + machine.dram_utilisation()))
        if not machine.is_resident(access.line + 1):
            self.seen[0] += access.prefetch(access.line + self.seen[0] % 4, levels_down=self.seen[0] % 2)
        access.shadow(access.line - 1)


@component
class CompiledCurious(Curious):
    pass


def test_a_plain_class_sees_what_a_compiled_one_does():
    plain, compiled = Curious(), CompiledCurious()
    assert simulate(MIXED, plain) == simulate(MIXED, compiled)
    assert plain.seen[0] == compiled.seen[0] > 0


def test_a_plain_class_may_ask_with_numpy_integers_but_not_with_floats():
    class Typed(Prefetcher):
        def __init__(self, kind):
            self.kind = kind

        def on_access(self, access):
            access.prefetch(self.kind(access.line + 1))

    assert simulate(MIXED, Typed(np.int64)) == simulate(MIXED, Typed(int))
    with pytest.raises(TypeError, match="float"):
        simulate(MIXED, Typed(float))


class Unseeded(Prefetcher):
    def on_access(self, access):
        access.prefetch(access.line + random.randrange(9))


class Hookless(Prefetcher):
    def access(self, access):
        access.prefetch(access.line + 1)


class Unfreezable(Prefetcher):
    learned = ("count",)
    count = 0

    def on_access(self, access):
        self.count += 1


class Returner(Prefetcher):
    def on_access(self, access):
        return [access.line + 1]


def declaring(**attributes):
    return type("Declaring", (Unseeded,), attributes)


class LastCpu(Scheduler):
    def place(self, view, task):
        return view.cpus - 1


class Overclocker(Scheduler):
    def place(self, view, task):
        view.limit[0] = 1.5
        return 0


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (Unseeded, "two runs with one seed differ"),
        (Hookless, "none of the hooks"),
        (Returner, "what on_access returns is never used"),
        (declaring(placement=Placement(trigger="miss")), "trigger: .*not 'miss'"),
        (declaring(placement="l2"), "is a Placement"),
        (declaring(uses={"hint"}), "did you mean 'hints'"),
        (declaring(needs=["values"]), "are sets"),
        (Unfreezable, "changed 'count' while frozen"),
        (LastCpu, "not allowed.*on a host with"),
        (Overclocker, "set a limit"),
        (Unseeded(), "not an instance"),
        (dict, "not a subclass of Prefetcher"),
    ],
)
def test_the_check_finds_the_usual_mistakes(kind, message):
    with pytest.raises(InputError, match=message):
        corewise.check(kind)


LAZY = """
lazy import lazy_bases
lazy from lazy_steps import step

from corewise.jit import component
from corewise.machine.prefetcher import Access, Prefetcher


@component
class Ahead(Prefetcher):
    def on_access(self, access: Access) -> None:
        access.prefetch(access.line + step() * lazy_bases.DISTANCE)
"""


def test_compiled_code_follows_lazy_imports_and_edits_behind_them(tmp_path):
    def cycles(prefetcher):
        return cli_json("run", "a.cwt", "--l1d", prefetcher, cwd=tmp_path)["cycles"]

    save_trace(synthetic.strides([1], 2000), tmp_path / "a.cwt")
    (tmp_path / "mine.py").write_text(LAZY)
    (tmp_path / "lazy_steps.py").write_text("def step() -> int:\n    return 1\n")
    (tmp_path / "lazy_bases.py").write_text("lazy from lazy_distances import DISTANCE\n")
    (tmp_path / "lazy_distances.py").write_text("DISTANCE = 1\n")
    ahead = cycles("mine.py:Ahead")
    assert ahead == cycles("next-line:addresses=virtual")
    (tmp_path / "lazy_distances.py").write_text("DISTANCE = -1\n")
    assert cycles("mine.py:Ahead") > ahead
