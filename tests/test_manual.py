"""README.md and docs/: each page's examples run in turn, on tiny stand-ins, and its links resolve."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer
from in_process import cli
from markdown_it import MarkdownIt
from support import DATA

from corewise.authoring.starting import start_policy
from corewise.cli import app
from corewise.studies.prefetching.study_file import load_study
from corewise.studies.scheduling.study_file import load_thermal_study
from corewise.traces import save_trace
from corewise.traces.synthetic import delta_cycle

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# These are parsed and not run. The commands among them have tests of their own.
NEEDS_MORE = (
    r"^corewise (record|thermal run|thermal report)",  # A user's programs, or their log.
    r"^corewise (suite|study|demo)",  # Minutes of work, or a cluster.
    r"dask_jobqueue",
    r"(?m)^ +\.\.\.$",  # An excerpt.
)
SHORT_SCENARIO = "training_tasks=20,warmup_s=0.2,measured_s=1"
SHORTER = {
    ("thermal", "compare"): ["--set", SHORT_SCENARIO, "--seed", "0"],
    ("train", "scheduler"): ["--set", SHORT_SCENARIO],
}
TRACE_NAME = r"[\w/*.-]+\.(?:cwt|xz)\b"
# Brackets, a choice of words or a placeholder, as in a line of usage.
SYNOPSIS = r"[\[|]| (?!TRACE\b)(P|S|N|[A-Z]{2,})\b"


def each_page(test):
    return pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)(test)


def tokens_of(page):
    blocks = MarkdownIt().enable("table").parse(page.read_text())
    return [token for block in blocks for token in (block, *(block.children or ()))]


def examples_of(page):
    """Each with its language. A command in the middle of a sentence is a "mention"."""
    for token in tokens_of(page):
        if token.type == "code_inline":
            yield "mention", token.content
        elif token.type == "fence" and token.info:
            yield token.info, token.content
        elif token.type == "fence":
            yield from (("shell", line) for line in re.sub(r"\\?\n +", " ", token.content).splitlines())


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    for ending in "cwt", "xz":
        save_trace(delta_cycle([1, 5], loads=1500), folder / f"trace.{ending}")
    return folder


@pytest.fixture
def stand_in(traces, tmp_path, monkeypatch):
    """Gives an example on tiny files, which it makes."""

    def shrunk(example):
        example = re.sub(r"\bTRACE\b|\$\(corewise suite.*?\)", "trace.cwt", example)
        names = re.findall(TRACE_NAME, example)
        if example.startswith("corewise convert"):
            Path(names.pop()).unlink(missing_ok=True)
        for name in names:
            (path := Path(name.replace("*", "any"))).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(traces / f"trace{path.suffix}", path)
        if "mine.py" in example and not Path("mine.py").exists():
            start_policy("prefetcher", "mine")
        Path("champsim_config.json").write_text('{"L1D": {"prefetcher": "next_line"}}')
        for ending in "flp", "ptrace", "config":
            shutil.copy(DATA / "hotspot" / "mc4x2_l3_options" / f"chip.{ending}", ".")
        return re.sub(r"\b\d+M\b", "1k", re.sub(r"--grid \w+", "--grid 8x8", example))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("corewise.api.demo_traces", lambda: [traces / "trace.cwt"])
    # Other tests draw the report's figures, which takes seconds.
    monkeypatch.setattr("corewise.report.figures.svgs", lambda drawings: {})
    return shrunk


@each_page
def test_the_examples_work(page, stand_in):
    scope = {}
    for language, example in examples_of(page):
        runs = not any(re.search(each, example) for each in NEEDS_MORE)
        if example.startswith("python benchmarks/"):
            source = (ROOT / example.split()[1]).read_text()
            assert not [each for each in re.findall(r"--[\w-]+", example) if f'"{each}"' not in source]
        elif re.match(r"corewise (?!state \d)", example):
            check_command(example, stand_in, is_whole=language != "mention", runs=runs)
        elif language == "python":
            code = compile(stand_in(example) if runs else example, page.name, "exec")
            if runs:
                exec(code, scope)
        elif language == "toml" and (kind := re.search(r"(?m)^(prefetchers|schedulers) =", example)):
            Path("study.toml").write_text(stand_in(example))
            (load_study if kind[1] == "prefetchers" else load_thermal_study)("study.toml")


def check_command(line, stand_in, is_whole, runs):
    line = line.partition("  #")[0]
    if not is_whole or re.search(SYNOPSIS, line):
        for command in commands_named(line.split()[1:]):
            known = {name for each in command.params for name in each.opts}
            assert {*re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", line.partition(" -- ")[0])} <= known, line
        return
    words = shlex.split(stand_in(line) if runs else line)[1:]
    if runs:
        words = [each for word in words for each in (map(str, Path().glob(word)) if "*" in word else [word])]
        done = cli(*words, *SHORTER.get(tuple(words[:2]), ()))
        assert done.returncode == 0, f"{line}\n{done.stderr}"
    else:
        (command,) = commands_named(words)
        command.make_context(command.name, words[words.index(command.name) + 1 :])


def commands_named(words, group=None):
    group = group or typer.main.get_command(app)
    if not (words and hasattr(group, "commands")):
        return [group]
    return [each for name in words[0].split("|") for each in commands_named(words[1:], group.commands[name])]


@each_page
def test_the_links_resolve(page):
    targets = [token.attrs.get("href") or token.attrs.get("src") for token in tokens_of(page)]
    for target in filter(None, targets):
        file, _, anchor = target.partition("#")
        if "://" not in file:
            path = page.parent / file if file else page
            assert path.exists(), target
            assert not anchor or anchor in anchors_of(path), target


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
