import json

import pytest
from study_support import study, write_study
from support import SQLITE

import corewise
from corewise.errors import InputError
from corewise.machine.loading import PRESETS, load_machine
from corewise.studies.policies.prefetchers import own_choices, parse_choice


def loaded(folder, name, text):
    (folder / name).write_text(text if isinstance(text, str) else json.dumps(text), encoding="utf-8")
    return load_machine(str(folder / name))


def test_the_presets():
    sizes = {
        name: [cache.sets * cache.ways // 16 for cache in load_machine(name).config.data_caches.values()]
        for name in PRESETS
    }
    assert sizes == {"champsim": [48, 512, 2048], "dpc4": [48, 2048, 3072], "peled": [64, 2048]}


def test_a_file_changes_its_base(tmp_path):
    config = loaded(
        tmp_path, "mine.toml", '\ufeffbase = "dpc4"\r\nl2 = false\r\n[l1d]\r\nways = "8"\r\n'
    ).config
    assert (config.l1d.ways, config.l1d.sets, config.l2, config.core.rob_entries) == (8, 64, None, 576)


@pytest.mark.parametrize(
    ("virtual", "typed", "addresses"),
    [
        (None, "sms", "virtual"),
        (False, "sms", "virtual"),
        (True, "ip-stride", "virtual"),
        (True, "ip-stride@l2", "physical"),
        (True, "ip-stride:addresses=physical", "physical"),
    ],
)
def test_a_champsim_configuration_chooses_the_addresses(tmp_path, virtual, typed, addresses):
    machine = loaded(tmp_path, "c.json", {"L1D": {"virtual_prefetch": virtual}})
    assert parse_choice(typed).on(machine).placement.addresses == addresses


def test_the_addresses_reach_runs_explanations_and_studies(tmp_path):
    machine = loaded(tmp_path, "c.json", {"L1D": {"virtual_prefetch": True}}).name
    write_study(tmp_path, 'traces = "a.cwt"\nprefetchers = "next-line"\nmachine = "c.json"')
    short = {"warmup": 500, "instructions": 4000}
    for run in (
        corewise.run(SQLITE, "next-line", machine=machine, **short),
        corewise.explain(SQLITE, "next-line", machine=machine, **short),
        study(tmp_path, store=None)[1],
    ):
        assert run["settings"]["prefetchers"][0]["addresses"] == "virtual"


def test_the_prefetcher_that_a_configuration_names_obeys_its_addresses(tmp_path):
    machine = loaded(tmp_path, "c.json", {"L1D": {"prefetcher": "berti", "virtual_prefetch": False}})
    assert own_choices(machine, "l1d")[0].placement.addresses == "physical"


def test_champsims_names_of_prefetchers(tmp_path):
    machine = loaded(tmp_path, "c.json", {"L2C": {"prefetcher": "spp_dev"}, "LLC": {"prefetcher": "lost"}})
    assert [choice.name for choice in own_choices(machine, "l2")] == ["spp"]
    with pytest.raises(InputError, match=r"c\.json: llc: unknown prefetcher 'lost'"):
        own_choices(machine, "llc")


def test_champsims_defaults_are_the_preset(tmp_path):
    caches = {"L1I": (4, 2), "L1D": (5, 2), "L2C": (10, 1), "LLC": (20, 1), "DTLB": (1, 2), "STLB": (8, 1)}
    content = {name: {"latency": cycles, "max_tag_check": ports} for name, (cycles, ports) in caches.items()}
    assert loaded(tmp_path, "default.json", content).config == load_machine("champsim").config


def test_a_champsim_configuration_gives_the_dpc4_preset(tmp_path):
    widths = {f"{stage}_width": 8 for stage in ("fetch", "decode", "dispatch", "execute", "retire")}
    sizes = {"register_file_size": 288, "rob_size": 576, "lq_size": 240, "sq_size": 112}
    content = {
        "ooo_cpu": [widths | sizes | {"branch_predictor": "perceptron"}],
        "DIB": {"sets": 512},
        "L1I": {"sets": 128},
        "L2C": {"sets": 2048, "ways": 16, "prefetcher": "ip_stride"},
        "LLC": {"sets": 4096, "ways": 12, "latency": 35, "replacement": "drrip"},
        "physical_memory": {
            "data_rate": 4800,
            "bank_rows": 262144,
            "tCAS": 36,
            "tRCD": 36,
            "tRP": 36,
            "tRAS": 78,
        },
    }
    machine = loaded(tmp_path, "dpc4.json", content)
    assert (machine.config, machine.prefetchers) == (load_machine("dpc4").config, {"l2": "ip-stride"})


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("m.toml", "[l1d]\nwayz = 4", "l1d.wayz: unknown key 'wayz'; did you mean 'ways'"),
        ("m.toml", "[l2]\nsets = 100", "l2.sets: 100 is not a power of two"),
        ("m.toml", "[l2]\nways = true", "l2.ways: expected a number, not true"),
        ("m.toml", "[llc]\nsets = 16777216", "past the limit"),
        ("m.toml", "[core]\nrob_entries = 0", "core.rob_entries"),
        ("m.toml", "[[paging.walk_caches]]\nset = 1", "did you mean 'sets'"),
        ("m.toml", "base = 'skylake'", "unknown preset 'skylake'"),
        ("m.toml", "[core", "line 1|end of document"),
        ("m.json", {"L1D": {"mshr": 4}}, "did you mean 'mshr_size'"),
        ("m.json", {"num_cores": 4}, "num_cores"),
        ("m.json", {"LLC": {"replacement": "ship"}}, "'lru' or 'drrip', not 'ship'"),
        ("m.json", '{"L1D": {"ways": 4, "ways": 8}}', "'ways' is given twice"),
        ("m.json", {"ooo_cpu": {"frequency": 1e308}}, "ooo_cpu.frequency"),
        ("m.json", {"physical_memory": {"bank_rows": 10**400}}, "physical_memory.bank_rows"),
        pytest.param("m.toml", "#" * 2**21, "at most 1,048,576 bytes", id="long"),
        ("m.toml", "", "found none"),
        ("m.toml", "[l2]\nways = 4,", "line 2.*: ways = 4,"),
        ("m.json", "[]", "expected keys and values"),
    ],
)
def test_a_bad_file_is_refused_with_the_key(tmp_path, name, text, cause):
    with pytest.raises(InputError, match=cause) as raised:
        loaded(tmp_path, name, text)
    assert name in str(raised.value)
