"""The trace against the processor itself, single-stepping a second run of the program."""

import os
from functools import cache
from itertools import groupby

import pytest
from iced_x86 import Decoder, FlowControl, InstructionInfoFactory, MemorySizeExt, OpAccess, Register
from recording import needs_extension, quietly, recorded, steps_of

from corewise.recorder.process.launch import launch
from corewise.traces.trace import Form

NAMES = {value: name.lower() for name, value in vars(Register).items() if name.isupper()}
LOADING = {OpAccess.READ, OpAccess.COND_READ, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE}
STORING = {OpAccess.WRITE, OpAccess.COND_WRITE, OpAccess.READ_WRITE, OpAccess.READ_COND_WRITE}


class Stepper:
    def __init__(self, arguments):
        self.tracee = launch(quietly(arguments))
        self.tracee.step()
        self.decoded = cache(self._decoded)

    def _decoded(self, ip):
        instruction = Decoder(64, self.tracee.read(ip, 15), ip=ip).decode()
        return instruction, InstructionInfoFactory().info(instruction).used_memory()

    def register(self, register):
        return getattr(self.tracee.registers, NAMES[register]) if register else 0

    def operand(self, memory):
        base = self.register(memory.base) + self.tracee.registers.fs_base * (memory.segment == Register.FS)
        index = self.register(memory.index)
        address = (base + index * memory.scale + memory.displacement) % (1 << 64)
        return address, MemorySizeExt.size(memory.memory_size), base, index

    def value(self, address, size):
        content = self.tracee.read(address, min(size, 8))
        return int.from_bytes(content, "little", signed=len(content) == 8)


def disagreements(arguments, steps):
    """Asserts all but the values. Returns the steps whose values differ, and how many were compared."""
    stepper, differing, compared = Stepper(arguments), set(), 0
    registers = stepper.tracee.registers
    try:
        # The steps of a string instruction or a gather share its address.
        for ip, group in groupby(enumerate(steps), lambda numbered: numbered[1].ip):
            (number, step), *later = group
            assert registers.rip == ip
            instruction, used = stepper.decoded(ip)
            if instruction.is_string_instruction or any(each.vsib_size for each in used):
                while registers.rip == ip:
                    stepper.tracee.step()
                continue
            loads = [stepper.operand(each) for each in used if each.access in LOADING]
            stores = [stepper.operand(each) for each in used if each.access in STORING]
            assert not later
            assert [
                (each.address, each.size, each.base, each.index) for each in step.accesses
            ] == loads + stores
            values = [stepper.value(*operand[:2]) for operand in loads]
            stepper.tracee.step()
            values += [stepper.value(*operand[:2]) for operand in stores]
            if instruction.flow_control == FlowControl.CONDITIONAL_BRANCH:
                assert step.taken == (registers.rip != instruction.next_ip)
            if all(0 < size <= 64 for _, size, _, _ in loads + stores) and not instruction.op_mask:
                compared += len(values)
                differing.update([number] * (values != [each.value for each in step.accesses]))
    finally:
        stepper.tracee.kill()
        stepper.tracee.join()
    return differing, compared


@pytest.fixture
def one_cpu():
    """The loader keeps what cpuid says, which includes the number of the CPU that it ran on."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    yield
    os.sched_setaffinity(0, allowed)


@pytest.mark.usefixtures("one_cpu")
@pytest.mark.parametrize(
    ("build", "case"), [("cases", "oddities"), ("static", "strings"), ("static", "avx512")]
)
def test_against_single_steps(tmp_path, programs, build, case):
    needs_extension(case)
    arguments = [getattr(programs, build), case]
    steps = steps_of(recorded(tmp_path, arguments)[1])[:-1]
    differing, compared = disagreements(arguments, steps)
    others = [steps_of(recorded(tmp_path, arguments)[1]) for _ in range(3)]
    # The stack canary, the pointer guard, the time and the process's number differ between any two runs.
    varying = {number for number, step in enumerate(steps) if any(other[number] != step for other in others)}
    assert differing <= varying
    assert compared > 5000 and len(varying) < compared / 50


def test_the_window_is_exact_and_repeats(tmp_path, programs):
    def ips(**bounds):
        return [step.ip for step in steps_of(recorded(tmp_path, [programs.static, "heap"], **bounds)[1])]

    whole = ips(start_at="heap", count=9000)
    for skip, count in (1, 1), (4002, 777), (4003, 4997):
        assert ips(start_at="heap", skip=skip, count=count) == whole[skip : skip + count]


def test_a_string_instruction_makes_one_access_a_line(tmp_path, programs):
    _, trace = recorded(tmp_path, [programs.static, "repeats"], start_at="repeats", count=100)
    lines = [each for step in steps_of(trace) for each in step.accesses if each.size == 64]
    assert [each.address - lines[0].address for each in lines] == list(range(0, 640, 64))
    assert all(each.is_store and each.value == 0x1122334455667788 for each in lines)


def test_a_gather_makes_one_access_for_each_active_lane(tmp_path, programs):
    needs_extension("avx2")
    steps = steps_of(recorded(tmp_path, [programs.static, "avx2"], start_at="avx2", count=600)[1])
    lanes = max((list(group) for _, group in groupby(steps, lambda step: step.ip)), key=len)
    assert [(each.index, each.value) for step in lanes for each in step.accesses] == [
        (index, (10 + index) ** 2) for index in (1, -9, 7, 30, 4)
    ]


@pytest.mark.parametrize("build", ["cases", "static"])
def test_hints_describe_a_list_that_was_built_before_the_window(tmp_path, programs, build):
    _, trace = recorded(tmp_path, [getattr(programs, build), "heap"], start_at="walk", count=4100)
    loads = [each for step in steps_of(trace) for each in step.accesses if each.site]
    keys, links, others = loads[0:2000:2], loads[1:2000:2], loads[2000:2006]
    assert [each.value for each in keys] == list(range(1000, 0, -1))
    assert [each.value for each in links] == [each.base for each in links[1:]] + [0]
    assert {(each.displacement, each.form, each.site) for each in links} == {(16, Form.FIELD, keys[0].site)}
    assert [each.value for each in others] == [-1, -2, -3, -4, -5, -6]
    assert len({each.site for each in [keys[0], *others]}) == 7


def test_the_site_of_an_object_is_the_caller_of_new(tmp_path, programs):
    steps = steps_of(recorded(tmp_path, [programs.exceptions], start_at="look", count=3)[1])
    sites = {each.site for step in steps for each in step.accesses} - {0}
    assert len(sites) == 2
    assert all(abs(site - steps[0].ip) < 4096 for site in sites)
