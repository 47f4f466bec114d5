import json
import os
import random
import subprocess
import sys
from pathlib import Path

import corewise
from corewise.machine.config import MachineConfig
from corewise.machine.loading import load_machine
from corewise.machine.machine import Installed, Machine
from corewise.machine.measurement import measure
from corewise.studies.policies.prefetchers import parse_choices
from corewise.traces.program import Program
from corewise.traces.synthetic import HEAP

DATA = Path(__file__).with_name("data")
SQLITE, POCKETSPHINX = (DATA / f"{name}.cwt" for name in ("sqlite", "pocketsphinx"))
DEMO_TRACES = sorted((Path(corewise.__file__).parent / "studies" / "traces").glob("*.cwt"))


def machine_with(preset="champsim", **sections):
    values = load_machine(preset).config.model_dump()
    for section, changes in sections.items():
        values[section] = changes and values[section] | changes
    return MachineConfig.model_validate(values)


def build(trace, prefetcher="none", config=None, seed=0):
    """`prefetcher` is as typed on the command line, or an object."""
    if isinstance(prefetcher, str):
        installed = [choice.install(seed) for choice in parse_choices(prefetcher)]
    else:
        installed = [Installed("test", prefetcher, prefetcher.placement)]
    return Machine(config or machine_with(), trace, installed, seed)


def simulate(trace, prefetcher="none", config=None, warmup=0, seed=0):
    return measure(build(trace, prefetcher, config, seed), trace, warmup)


def mixed_program(steps, seed=0, lines=20_000):
    """Streams, scattered loads and stores, branches and dependences, in random order."""
    program, generator, stream = Program(), random.Random(seed), HEAP
    for _ in range(steps):
        into, using, choice = generator.randrange(5), generator.randrange(5), generator.random()
        scattered = HEAP + 8 * generator.randrange(8 * lines)
        if choice < 0.3:
            stream += 64
            program.load(1, stream, into)
        elif choice < 0.5:
            program.load(2 + generator.randrange(3), scattered, into, using)
        elif choice < 0.65:
            program.store(6, generator.choice([scattered, stream]), generator.getrandbits(40), using)
        elif choice < 0.75:
            program.branch(7 + generator.randrange(500), generator.random() < 0.8, using + 1)
        else:
            program.compute(0, into, using, generator.randrange(1, 12))
    return program


def python(*arguments, cwd=None, **environment):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=os.environ | environment,
        timeout=240,
    )


def cli(*arguments, **options):
    return python("-m", "corewise", *arguments, **options)


def cli_json(*arguments, run=cli, **options):
    done = run(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(*arguments, run=cli, **options):
    """The one line with which the command line refuses bad input."""
    done = run(*arguments, **options)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1), done.stderr
    return done.stderr
