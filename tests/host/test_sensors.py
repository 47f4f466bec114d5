import os
import pty
import re
import signal
import subprocess
import sys

import pytest
from host.trees import Tree
from support import cli, cli_json

from corewise.errors import InputError
from corewise.host.sensing.hardware import Hardware


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


def column(tree, key="celsius", sensor_map=None):
    return [cpu[key] for cpu in Hardware(tree.root, sensor_map).survey()["cpus"]]


def hybrid(tree):
    """Six cores of two threads with ids 0, 4, ... 20, then eight of one with ids 24 to 31."""
    cores = [4 * (cpu // 2) for cpu in range(12)] + list(range(24, 32))
    for cpu, core in enumerate(cores):
        tree.cpu(cpu, core=core, threads=[each for each in range(20) if cores[each] == core])
    tree.write("sys/devices/cpu_atom/cpus", "12-19")
    tree.monitor("nvme", "pci0000:00/nvme0", {"Composite": 33})
    labels = {f"Core {core}": 30 + core for core in sorted(set(cores), key=str)}
    return cores, tree.coretemp(0, {"Package id 0": 70, **labels})


def ryzen(tree, caches, celsius):
    for cpu in range(2 * caches):
        tree.cpu(cpu, core=cpu, cache__index3__shared_cpu_list=f"{cpu & ~1}-{cpu | 1}")
    tree.k10temp(0, celsius)


def test_hybrid_intel_joins_on_the_core_id(tree):
    cores, _ = hybrid(tree)
    assert column(tree) == [30 + core for core in cores]
    assert column(tree, "shared_by") == [2] * 12 + [1] * 8
    assert column(tree, "slow") == [False] * 12 + [True] * 8


@pytest.mark.parametrize("old", [False, True])
def test_two_sockets_listed_backwards_and_without_package_labels(tree, old):
    for cpu in range(8):
        tree.cpu(cpu, package=cpu % 2, core=[0, 1, 9, 10][cpu // 2])
    for package in 1, 0:
        tree.coretemp(package, {f"Core {core}": 30 + 20 * package + core for core in (0, 1, 9, 10)}, old)
    assert column(tree) == [30, 50, 31, 51, 39, 59, 40, 60]


def test_dies_are_counted_across_packages(tree):
    for cpu in range(4):
        tree.cpu(cpu, package=cpu // 2, topology__die_id=cpu % 2)
        tree.coretemp(cpu, {"Core 0": 40 + cpu})
    assert column(tree) == [40, 41, 42, 43]


def test_offline_cpus_shift_nothing_and_a_cpuset_is_shown(tree):
    for cpu in 0, 1, 3:
        tree.cpu(cpu, package=cpu)
        tree.coretemp(cpu, {"Core 0": 40 + cpu})
    tree.write("sys/devices/system/cpu/cpu2/online", 0)
    tree.write("proc/self/status", "Cpus_allowed:\ta\nCpus_allowed_list:\t1,3\nMems_allowed_list:\t0")
    assert (column(tree, "cpu"), column(tree)) == ([0, 1, 3], [40, 41, 43])
    assert column(tree, "allowed") == [False, True, True]


def test_a_core_without_a_sensor_gets_its_package_and_says_so(tree):
    tree.cpu(0, core=0)
    tree.cpu(1, core=2)
    tree.coretemp(0, {"Physical id 0": 55, "Core 0": 50, "Core 1": 51})
    assert (column(tree), column(tree, "covers")) == ([50, 55], ["core", "package"])


@pytest.mark.parametrize(
    ("caches", "celsius", "expected", "covers", "has_caveat"),
    [
        (2, {"Tctl": 56, "Tdie": 36}, [36] * 4, "package", False),
        (1, {"Tctl": 52, "Tccd1": 40}, [40] * 2, "chiplet", False),
        (2, {"Tctl": 52, "Tccd1": 40, "Tccd2": 45}, [40, 40, 45, 45], "chiplet", True),
        (4, {"Tctl": 52, "Tccd1": 40, "Tccd2": 45}, [40] * 4 + [45] * 4, "chiplet", True),
        (3, {"Tctl": 52, "Tccd1": 40, "Tccd3": 45, "Tccd5": 47}, [52] * 6, "package", True),
    ],
)
def test_amd_gets_a_chiplet_only_where_it_can_be_told(tree, caches, celsius, expected, covers, has_caveat):
    ryzen(tree, caches, celsius)
    assert column(tree) == expected
    assert set(column(tree, "covers")) == {covers}
    assert all(column(tree, "caveat")) == has_caveat


def test_amd_packages_of_several_nodes_have_a_sensor_a_node(tree):
    for cpu in range(8):
        tree.cpu(cpu, package=cpu // 4, core=cpu % 2, **{f"node{cpu // 2}__cpulist": ""})
    for node in 3, 1, 0, 2:
        tree.k10temp(node, {"Tdie": 40 + node})
    assert column(tree) == [40, 40, 41, 41, 42, 42, 43, 43]


def test_arm_zones_follow_their_cooling_devices(tree):
    for package, (cpus, capacity) in enumerate([((0, 1, 2), 280), ((3, 4, 5, 6), 855), ((7,), 1024)]):
        for core, cpu in enumerate(cpus):
            tree.cpu(
                cpu, package, core, cpu_capacity=capacity, cpufreq__related_cpus=" ".join(map(str, cpus))
            )
    tree.zone("soc-thermal", 50)
    tree.zone("bigcore1-thermal", 62, cools=3)
    tree.zone("littlecore-thermal", 45, cools=0)
    tree.zone("skin-thermal", 30, cools=7)
    assert column(tree) == [45] * 3 + [62] * 4 + [50]
    assert column(tree, "covers") == ["cluster"] * 7 + ["package"]
    assert column(tree, "slow") == [True] * 3 + [False] * 5


@pytest.mark.parametrize(("cpus", "expected"), [(2, [40, 41]), (4, [None] * 4)])
def test_numbered_zones_count_only_if_every_cpu_has_one(tree, cpus, expected):
    for cpu in range(cpus):
        tree.cpu(cpu, core=cpu)
    tree.zone("cpu1-thermal", 41)
    tree.zone("cpu0-thermal", 40)
    assert column(tree) == expected


def test_other_sensors_are_never_taken_for_a_cpu(tree):
    tree.cpu(0)
    tree.zone("acpitz", 28)
    tree.monitor("nvme", "pci0000:00/nvme0", {"Composite": 33})
    survey = cli_json("thermal", "sensors", "--root", tree.root)
    assert (
        survey["cpus"][0].items()
        >= {"cpu": 0, "package": 0, "core": 0, "celsius": None, "sensor": None}.items()
    )
    assert [each["celsius"] for each in survey["other_sensors"]] == [33, 28]


@pytest.mark.parametrize("rubbish", [b"", b"N/A\n", b"\xff\xfe", b"0\n", b"-273150\n", b"65535000\n"])
def test_rubbish_is_no_reading(tree, rubbish):
    _, files = hybrid(tree)
    files["Core 0"].write_bytes(rubbish)
    assert column(tree)[:3] == [None, None, 34]


@pytest.mark.parametrize(
    "text",
    [
        "0,1 k10temp.0/Tccd3\n2-3 k10temp.0/Tccd1\n",
        '\ufeff# mine\r\n\r\n "0-1","K10TEMP.0/tccd3",\r\n2 3 = k10temp.0/Tccd1  # hot',
    ],
)
def test_a_map_beats_the_rules(tree, text):
    ryzen(tree, 3, {"Tctl": 52, "Tccd1": 40, "Tccd3": 45, "Tccd5": 47})
    (tree.root / "map").write_bytes(text.encode())
    assert column(tree, sensor_map=tree.root / "map") == [45, 45, 40, 40, 52, 52]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 k10temp.0/Tccd9", "no sensor is named"),
        ("0-1 k10temp.0/Tctl", "CPU 0 is mapped twice"),
        ("7 k10temp.0/Tctl", "CPU 7 does not exist"),
        ("k10temp.0/Tctl 1", "expected CPUs and a sensor"),
    ],
)
def test_a_wrong_map_is_refused_with_its_line(tree, line, cause):
    ryzen(tree, 1, {"Tctl": 52})
    tree.write("map", f"0 k10temp.0/Tctl\n{line}")
    with pytest.raises(InputError, match=f"map:2: {cause}"):
        Hardware(tree.root, tree.root / "map")


def test_the_table_says_how_fine_the_readings_are(tree):
    ryzen(tree, 2, {"Tctl": 56.6, "Tdie": 36.6})
    table = cli("thermal", "sensors", "--root", tree.root).stdout
    assert re.search(r"3 +0 +3 +36.6 +k10temp.0/Tdie", table)
    assert "CPUs 0-3: only a sensor for their whole package." in table


def test_watch_follows_the_readings_until_interrupted(tree):
    _, files = hybrid(tree)
    screen, terminal = pty.openpty()
    arguments = [sys.executable, "-m", "corewise", "thermal", "sensors", "--watch", "--root", tree.root]
    with subprocess.Popen(arguments, stdout=terminal, env=os.environ | {"TERM": "xterm"}) as watcher:
        os.close(terminal)
        shown = b""
        for celsius in 34, 91:
            files["Core 4"].write_text(f"{celsius}000\n")
            while not re.search(rb"cpu 2-3 +%d.0 C" % celsius, shown):
                shown += os.read(screen, 1 << 16)
        watcher.terminate()
    assert watcher.returncode == 128 + signal.SIGTERM
