"""README.md and docs/: each page's examples run in turn, on tiny stand-ins, and its links resolve."""

import os
import re
import shlex
import signal
import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
import support
import typer
from in_process import cli
from markdown_it import MarkdownIt

from corewise.cli import app
from corewise.studies.files import NAMED
from corewise.studies.prefetching.study_file import load_study
from corewise.studies.scheduling.study_file import is_thermal_study, load_thermal_study

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

EXCERPT = r"(?m)^ +\.\.\.$"
SHORT_SCENARIO = "training_tasks=20,warmup_s=0.2,measured_s=1"
SHORTER = {
    ("thermal", "compare"): ["--set", SHORT_SCENARIO, "--seed", "0"],
    ("train", "scheduler"): ["--set", SHORT_SCENARIO],
}
SHORTER |= {
    ("study", name): ["--warmup", "500", "--instructions", "1k"]
    for name in NAMED
    if not is_thermal_study(name)
}
# These stand in for another program, and so need a process of their own.
APART = ("corewise record", "corewise thermal run")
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


@pytest.fixture
def background():
    """Starts a line that ends in &. The page's port gives way to a free one."""

    def start(line):
        words = shlex.split(line.removesuffix("&").replace("8786", port))
        process = subprocess.Popen(
            [*words, *["--port", port] * ("scheduler" in words)], start_new_session=True
        )
        stack.enter_context(process)
        stack.callback(os.killpg, process.pid, signal.SIGKILL)

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = start.port = str(free.getsockname()[1])
    with ExitStack() as stack:
        yield start


@each_page
def test_the_examples_work(page, stand_in, background):
    scope = {}
    for language, example in examples_of(page):
        if example.startswith("python benchmarks/"):
            source = (ROOT / example.split()[1]).read_text()
            assert not [each for each in re.findall(r"--[\w-]+", example) if f'"{each}"' not in source]
        elif language == "shell" and example.endswith("&"):
            background(example)
        elif re.match(r"corewise (?!state \d)", example):
            line = example.partition("  #")[0].replace("8786", background.port)
            is_whole = language != "mention" or line.removeprefix("corewise study ") in NAMED
            if is_whole and not re.search(SYNOPSIS, line):
                run(stand_in(line))
            else:
                check_options(line)
        elif language == "python":
            code = compile(stand_in(example), page.name, "exec")
            if not re.search(EXCERPT, example):
                exec(code, scope)
        elif language == "toml" and (kind := re.search(r"(?m)^(prefetchers|schedulers) =", example)):
            Path("study.toml").write_text(stand_in(example))
            (load_study if kind[1] == "prefetchers" else load_thermal_study)("study.toml")


def run(line):
    """Gives what it prints."""
    line = re.sub(r"\$\((.*?)\)", lambda inner: run(inner[1]), line)
    # Virtual machines have no sensors.
    words = shlex.split(line.replace("thermal run", "thermal run --simulate"))[1:]
    words = [each for word in words for each in (map(str, Path().glob(word)) if "*" in word else [word])]
    shorter = () if "--warmup" in words else SHORTER.get(tuple(words[:2]), ())
    done = (support.cli if line.startswith(APART) else cli)(*words, *shorter)
    assert done.returncode == 0, f"{line}\n{done.stderr}"
    return done.stdout


def check_options(line):
    for command in commands_named(line.split()[1:]):
        known = {name for each in command.params for name in each.opts}
        assert {*re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", line.partition(" -- ")[0])} <= known, line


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
