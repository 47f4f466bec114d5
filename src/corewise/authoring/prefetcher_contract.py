"""What every prefetcher must do."""

import random
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import pairwise, product

from corewise.authoring.contract import ContractError, check_learning, check_repeats, during
from corewise.machine.config import LEVELS, MachineConfig
from corewise.machine.loading import load_machine
from corewise.machine.machine import Machine
from corewise.machine.measurement import Result, measure
from corewise.machine.prefetcher import Prefetcher
from corewise.studies.policies.learners import state_of
from corewise.studies.policies.prefetchers import Choice
from corewise.traces.program import Program
from corewise.traces.synthetic import HEAP, POINTER, SECOND_HEAP, SUM
from corewise.traces.trace import LINE_BYTES, WORD_BYTES, Trace

SEED, WARMUP = 5, 3000
STEPS, NODES, TARGETS = 1500, 500, 1 << 15


def check_prefetcher(choice: Choice) -> Iterator[str]:
    """Each rule as it is found to hold. The first that does not raises ContractError."""
    for level, addresses in product(LEVELS, ("virtual", "physical")):
        moved = replace(choice, settings=choice.settings | {"level": level, "addresses": addresses})
        result = _run(moved, _sampler())[1]
        account = result["prefetchers"][level]
        if sum(account["fates"].values()) != account["requested"]:
            raise ContractError(f"{choice.name}: the fates of its prefetches at the {level} do not sum")
        check_repeats(choice.name, result, _run(moved, _sampler())[1])
    yield "ok: it runs at every level, on virtual and physical addresses, and each prefetch has one fate"
    yield "ok: a run repeats from its seed"
    prefetcher, result = _run(choice, _sampler())
    if prefetcher.uses - prefetcher.needs:
        _run(choice, replace(_sampler(), parts=prefetcher.needs))
        yield "ok: it runs without the optional parts of a trace that it only uses"
    if prefetcher.learned:
        fresh, trained = choice.install(SEED).prefetcher, state_of(prefetcher, choice.settings)
        yield from check_learning(choice, fresh, trained, lambda each: _run(each, _sampler())[0])
    yield from _notes(result["prefetchers"][choice.placement.level])


def _notes(account: Result) -> Iterator[str]:
    used = account["fates"]["timely"] + account["fates"]["late"]
    if not used:
        yield (
            f"note: it asked for {account['requested']:,} lines of a stream, a list and an index array, "
            "and none was used; a line is a byte address divided by 64"
        )
    if account["storage_bytes"] is None:
        yield "note: it keeps a table that is not a corewise array, so reports give no figure for its storage"


def _run(choice: Choice, trace: Trace) -> tuple[Prefetcher, Result]:
    placement, parts = choice.placement, ", ".join(sorted(trace.parts)) or "no optional parts"
    with during(choice.name, f"at the {placement.level}, on {placement.addresses} addresses, with {parts}"):
        installed = choice.install(SEED)
        return installed.prefetcher, measure(Machine(_config(), trace, [installed], SEED), trace, WARMUP)


@cache
def _config() -> MachineConfig:
    return load_machine().config


@cache
def _sampler() -> Trace:
    """A stream each way, a linked list, an index array, stores and branches, interleaved."""
    generator = random.Random(0)
    nodes = [HEAP + LINE_BYTES * line for line in generator.sample(range(NODES), NODES)]
    stream, indices = HEAP + (1 << 30), HEAP + (1 << 31)
    memory = dict(pairwise([*nodes, nodes[0]]))
    memory |= {indices + WORD_BYTES * step: generator.randrange(TARGETS) for step in range(STEPS)}
    program, node = Program(memory), nodes[0]
    for step in range(STEPS):
        program.load(1, stream + step * LINE_BYTES, SUM)
        node = program.load(2, node, POINTER, POINTER)
        index = program.load(3, indices, SUM, index=step)
        program.branch(4, index % 3 > 0, SUM)
        program.load(5, SECOND_HEAP, SUM, SUM, index=index)
        if index % 2:
            program.store(6, stream - (step + 1) * 3 * LINE_BYTES, generator.getrandbits(63), SUM)
        program.compute(7, SUM, SUM, 4)
    return program.trace("sampler")
