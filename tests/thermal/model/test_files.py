import re
import shutil
import tracemalloc

import numpy as np
import pytest
from support import DATA, cli, cli_json, refusal
from thermal_support import files_limited_to, survivors_of_damage

from corewise.errors import InputError
from corewise.thermal.config import Config, read_config
from corewise.thermal.floorplan import Floorplan, read_floorplan
from corewise.thermal.model import ThermalModel
from corewise.thermal.power_trace import PowerTrace
from corewise.thermal.solving import solve_trace
from corewise.thermal.temperature_files import read_nodes, rows_text

CASES = DATA / "hotspot"
INPUTS = "chip.flp", "chip.ptrace", "chip.config", "chip.init"
ARGUMENTS = "thermal", "solve", "-f", "chip.flp", "-p", "chip.ptrace", "-c", "chip.config"


def solve(case, into, **options):
    if (case / "chip.init").exists():
        options["init_file"] = case / "chip.init"
    config = read_config(case / "chip.config", steady_file=into / "our.steady", **options)
    return solve_trace(read_floorplan(case / "chip.flp"), config, case / "chip.ptrace", into / "our.ttrace")


def worst_difference(ours, theirs):
    """Everything but the temperatures must be the same, byte for byte."""
    texts = [re.split(r"(\d+\.\d\d)", path.read_text()) for path in (ours, theirs)]
    assert texts[0][::2] == texts[1][::2]
    return abs(np.array(texts[0][1::2], float) - np.array(texts[1][1::2], float)).max()


@pytest.fixture
def chip(tmp_path):
    for name in INPUTS:
        shutil.copy(CASES / "mc4x2_l3_options" / name, tmp_path)
    return tmp_path


def edit(path, pattern, replacement, count=0):
    text, made = re.subn(pattern, replacement, path.read_text(), count=count, flags=re.MULTILINE)
    assert made
    path.write_bytes(text.encode())


@pytest.mark.parametrize("case", ["mc4x2_l3_block", "mc4x2_l3_options", "mc4x4_grid32"])
def test_outputs_agree_with_hotspot(case, tmp_path):
    grid = {"grid_steady_file": tmp_path / "our.grid.steady"} if "grid" in case else {}
    solve(CASES / case, tmp_path, **grid)
    for kind in ["steady", "ttrace", *["grid.steady"] * len(grid)]:
        assert worst_difference(tmp_path / f"our.{kind}", CASES / case / f"out.{kind}") < 0.05


def test_on_oblong_cells_we_are_nearer_than_hotspot_to_the_converged_answer(tmp_path):
    case = CASES / "mc4x2_grid16x32_nonsquare"
    square = read_config(case / "chip.config", grid_rows=160, grid_cols=192)
    fine = solve_trace(read_floorplan(case / "chip.flp"), square, case / "chip.ptrace").steady.cells_kelvin
    converged = fine.reshape(4, 16, 10, 32, 6).mean(axis=(2, 4)).ravel()
    ours = solve(case, tmp_path).steady.cells_kelvin.ravel()
    theirs = np.loadtxt(case / "out.grid.steady", usecols=1, comments="Layer")
    assert abs(ours - converged).max() < abs(theirs - converged).max() / 3


SAVED_AS = {
    "byte-order mark": (r"\A", "\ufeff"),
    "CRLF": (r"\n", "\r\n"),
    "spaces": (r"\t", "   "),
    "commas": (r"\t", ","),
    "commas and spaces": (r"\t", ", "),
    "semicolons": (r"\t", ";"),
    "quotes": (r"^([^#\s]+)\t", r'"\1"\t'),
    "leading blanks": (r"^", " \t"),
    "trailing tabs": (r"$", "\t"),
    "blank lines": (r"^", "\n"),
    "comment lines": (r"^", "# 1,5 mm, by hand\n"),
    "trailing comments": (r"$", " # note"),
    "no final newline": (r"\n\Z", ""),
    "upper case": (r"[a-z]+", lambda found: found[0].upper()),
}


@pytest.mark.parametrize("name", INPUTS)
@pytest.mark.parametrize("way", SAVED_AS)
def test_files_as_people_save_them_give_the_clean_result(chip, name, way):
    clean = solve(chip, chip)
    edit(chip / name, *SAVED_AS[way])
    saved = solve(chip, chip)
    assert (saved.rows, list(saved.peak_kelvin)) == (clean.rows, list(clean.peak_kelvin))
    assert list(saved.steady.nodes_kelvin) == list(clean.steady.nodes_kelvin)


def test_columns_and_nodes_are_joined_by_name(chip):
    solve(chip, chip)
    clean = np.loadtxt(chip / "our.ttrace", str)
    np.savetxt(chip / "chip.ptrace", np.roll(np.loadtxt(chip / "chip.ptrace", str), 2, axis=1), "%s")
    np.savetxt(chip / "chip.init", np.loadtxt(chip / "chip.init", str)[::-1], "%s")
    solve(chip, chip)
    assert (np.loadtxt(chip / "our.ttrace", str) == np.roll(clean, 2, axis=1)).all()


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "message"),
    [
        ("flp", r"^(core1.*)0.003000\t0.0+$", r"\g<1>0.002\t0", "flp:3: core1 overlaps core0 by 1 x 3 mm"),
        ("flp", r"^core1", "CORE0", "flp:3: a second block is named"),
        ("flp", r"0.003000\t0.003000", "3\t3", "flp:2: .* not millimetres"),
        ("flp", r"0.003000\t0.003000\t(.*)", r"\1\t0.003\t0.003", "flp:2: .* the columns are name, width"),
        ("flp", r"0.003000", "nan", "flp:2: the width of core0 is 'nan'"),
        ("flp", r"0.003000", "0,003", "flp:2: 0,003 has a comma"),
        ("flp", r"^core1.*", r"\g<0> 1.75e6", "flp:3: expected 5 columns"),
        ("flp", r"^L3.*", "", "ptrace:1: unknown block 'L3'"),
        ("flp", r"(?s).*", "", "flp: holds no blocks"),
        ("ptrace", r"core1", "core0", "ptrace:1: core0 has two columns"),
        ("ptrace", r"\tL3", "", "ptrace:1: no column for L3, which is at .*flp:10"),
        ("ptrace", r"core1", "coer1", "ptrace:1: .* did you mean 'core1'"),
        ("ptrace", r"^core0", "# core0", "ptrace:2: expected a header"),
        ("ptrace", r"^5.085", "NaN", "ptrace:3: the power of core0 is 'NaN'"),
        ("ptrace", r"^5.085", "inf", "ptrace:3: the power of core0 is 'inf'"),
        ("ptrace", r"^5.085", "#DIV/0!", "ptrace:3: the power of core0 is '#DIV/0!'"),
        ("ptrace", r"^5.085", "-5", "ptrace:3: the power of core0 is -5"),
        ("ptrace", r"^5.085", "5,085", "ptrace:3: 5,085 has a comma"),
        ("ptrace", r"^5.085", "", "ptrace:3: the header has 9 columns, and this row 8"),
        ("ptrace", r"^5.085", "900000", "ptrace: the chip would pass 2000 K"),
        ("ptrace", r"(?s)\n.*", "", "ptrace: holds a header and no powers"),
        ("config", r"r_convec", "r_convect", "config:1: .* did you mean 'r_convec'"),
        ("config", r"\Z", "-r_convec 0.1", "config:7: r_convec is 0.1 here, and 1.0 at .*config:1"),
        ("config", r"\Z", "-ambient 45", "config:7: ambient: 45 looks like Celsius"),
        ("config", r"\Z", "-t_chip 0.15", "config:7: t_chip: .* not millimetres"),
        ("config", r"\Z", "-t_chip 0.15 mm", "config:7: expected -key value"),
        ("config", r"\Z", "-k_chip nan", "config:7: k_chip: .* finite"),
        ("config", r"\Z", "-grid_rows 5000", "config:7: grid_rows: .* 1024"),
        ("config", r"\Z", "-s_spreader 0.012", "flp:5: .* s_spreader"),
        ("config", r"\Z", "-s_sink 0.02", "config:7: s_sink .* must exceed s_spreader"),
        ("config", r"\Z", "-model_secondary 1", "config:7: model_secondary asks for .* not modelled"),
        ("config", r"\Z", "-grid_layer_file a.lcf", "config:7: grid_layer_file asks for"),
        ("config", r"\Z", "-material_sink coper", "config:7: .* did you mean 'copper'"),
        ("init", r"(?s)^iface.*", "", "init: 39 of the 48 nodes have no line, the first being iface_core0"),
        ("init", r"^core1\t.*", "core1 60", "init:2: core1: 60 looks like Celsius"),
        ("init", r"^core1", "core0", "init:2: core0 is given twice"),
        ("init", r"^core1", "cpu1", "init:2: the floorplan has no node named 'cpu1'"),
    ],
)
def test_mistakes_are_named_with_their_place_and_write_nothing(chip, name, pattern, replacement, message):
    edit(chip / f"chip.{name}", pattern, replacement, count=1)
    with pytest.raises(InputError, match=rf"chip\.{message}"):
        solve(chip, chip)
    assert {path.name for path in chip.iterdir()} == set(INPUTS)


def powers(folder, text):
    (folder / "a.ptrace").write_text(text.format(*Floorplan.mesh(4, 1).names))
    return np.concatenate(list(PowerTrace(folder / "a.ptrace", Floorplan.mesh(4, 1)))).tolist()


@pytest.mark.parametrize(
    "text",
    [
        "{},{},{},{},\n1,2,3,4,\n,,,,\n",
        "{};{};{};{}\n1;2;3;4;;\n",
        ",{},{},,{},{}\n,1,2,,3,4\n",
        ",{},{},,{},{}\n,1, 2, ,3,4\n",
        '"{}","{}","{}","{}",""\n"1","2","3","4",""\n',
        "{}\t{}\t{}\t{}\n1\t\t2 3;4\n",
    ],
)
def test_cells_that_are_empty_under_no_name_are_skipped(tmp_path, text):
    assert powers(tmp_path, text) == [[1, 2, 3, 4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{};{};{};{}\n1,5;2,5;;", "1,5 has a comma"),
        ("{};{};{};{}\n1,5;;;", "1,5 has a comma"),
        ("{} {} {} {}\n1,5\t2,5", "1,5 has a comma"),
        ('{},{},{},{}\n"1,5","2,5",,', "1,5 has a comma"),
        ("{},{},{},{}\n1,,2,3,4", "the cell for core1 is empty"),
        ("{},{},{},{}\n,1,2,3,4", "the cell for core0 is empty"),
        ("{},{},{},{}\n1,2,3,4,,5", "the header has 4 columns, and this row 6"),
        ('{},{},{},{}\n1,"2\n3",4,5', "the header has 4 columns, and this row 2"),
        (",{},{},{},{}\n0,1,2,3,4", "'0' is in a column that has no name"),
    ],
)
def test_no_power_slips_into_another_column(tmp_path, text, message):
    with pytest.raises(InputError, match=f"ptrace:2: {message}"):
        powers(tmp_path, text)


def test_options_that_are_switched_off_or_belong_to_other_tools_load(tmp_path):
    path = tmp_path / "a.config"
    path.write_text("-model_secondary 0\n-n_metal 8\n-grid_layer_file (null)\n-init_file (null)\n-P0 0.99\n")
    assert read_config(path) == Config()


def test_a_material_beats_the_file_and_an_override_beats_both(tmp_path):
    (tmp_path / "a.config").write_text("-material_chip diamond\n-k_chip 1\n-material_sink copper\n")
    (tmp_path / "a.materials").write_text("oil\nfluid\n0.1\n2e6\n0.03\n\ndiamond\nsolid\n2000\n1.8e6\n")
    config = read_config(tmp_path / "a.config", materials_file=tmp_path / "a.materials", k_sink=350)
    assert (config.k_chip, config.p_chip, config.k_sink) == (2000, 1.8e6, 350)


def test_a_material_among_the_overrides_beats_every_number(tmp_path):
    (tmp_path / "a.config").write_text("-p_chip 1e6\n")
    config = read_config(tmp_path / "a.config", material_chip="copper", k_chip=50)
    assert (config.k_chip, config.p_chip) == (400, 3.55e6)


def test_a_flag_of_hotspots_is_ignored_in_a_file_and_refused_as_an_override(tmp_path):
    (tmp_path / "a.config").write_text("-o a.ttrace\n")
    assert read_config(tmp_path / "a.config") == Config()
    with pytest.raises(InputError, match="o would have no effect; use -o"):
        read_config(o="a.ttrace")


def test_paths_may_be_strings(chip, monkeypatch):
    monkeypatch.chdir(chip)
    solution = solve_trace(read_floorplan("chip.flp"), read_config("chip.config"), "chip.ptrace", "a.ttrace")
    assert solution.rows == len(np.loadtxt("a.ttrace", skiprows=1)) == 20


def test_a_model_starts_from_its_init_file(chip):
    floorplan = read_floorplan(chip / "chip.flp")
    model = ThermalModel(floorplan, Config(init_file=chip / "chip.init"))
    assert model.now.nodes_kelvin == pytest.approx(np.loadtxt(chip / "chip.init", usecols=1))
    with pytest.raises(InputError, match=r"nope\.steady: No such file"):
        ThermalModel(floorplan, Config(init_file=chip / "nope.steady"))


def test_rows_are_formatted_as_printf_does():
    kelvin = np.random.default_rng(0).uniform(150, 2000, (50, 3))
    assert rows_text(kelvin).decode() == "".join(f"{a:.2f}\t{b:.2f}\t{c:.2f}\n" for a, b, c in kelvin)


def test_a_steady_file_reads_back_as_it_was_written(chip):
    written = solve(chip, chip).steady.nodes_kelvin
    assert read_nodes(chip / "our.steady", read_floorplan(chip / "chip.flp")) == pytest.approx(
        written, abs=0.005
    )


@pytest.mark.parametrize("characters", [1, 50, 333])
def test_where_a_file_is_cut_into_passages_changes_nothing(chip, monkeypatch, characters):
    edit(chip / "chip.ptrace", r"\n", "\r\n\n# note\n")
    edit(chip / "chip.ptrace", r"\A", "# title\n" * 30)
    whole = solve(chip, chip)
    monkeypatch.setattr("corewise.thermal.text.PASSAGE_CHARACTERS", characters)
    assert solve(chip, chip).peak_kelvin == pytest.approx(whole.peak_kelvin, abs=0.005)
    edit(chip / "chip.ptrace", r"\Z", "1 2\n")
    with pytest.raises(InputError, match="ptrace:94: the header has 9"):
        solve(chip, chip)
    edit(chip / "chip.ptrace", r"1 2\n\Z", "1" * 2_000_000)
    with pytest.raises(InputError, match="ptrace:94: a line is at most"):
        solve(chip, chip)


@pytest.mark.parametrize("name", INPUTS)
def test_a_damaged_file_gives_temperatures_or_a_message(chip, name):
    for solution in survivors_of_damage(chip / name, lambda: solve(chip, chip), tries=100):
        assert 150 < solution.peak_kelvin.min() <= solution.peak_kelvin.max() <= 2000


def test_a_full_disk_names_the_file_and_replaces_none(chip):
    (chip / "our.steady").write_text("earlier")
    with pytest.raises(InputError, match=r"our\.ttrace: File too large"), files_limited_to(1000):
        solve(chip, chip)  # The steady file would fit.
    assert {path.name for path in chip.iterdir()} == {*INPUTS, "our.steady"}
    assert (chip / "our.steady").read_text() == "earlier"


@pytest.mark.parametrize("name", ["other.ptrace", "other.flp", "OTHER.CONFIG"])
def test_no_output_replaces_the_input_of_another_run(chip, name):
    (chip / name).write_text("earlier")
    floorplan = read_floorplan(chip / "chip.flp")
    for config, ttrace in (Config(), chip / name), (Config(steady_file=chip / name), None):
        with pytest.raises(InputError, match="temperatures would replace"):
            solve_trace(floorplan, config, chip / "chip.ptrace", ttrace)
    assert (chip / name).read_text() == "earlier"


def test_a_dash_is_not_taken_for_a_file(chip, monkeypatch):
    monkeypatch.chdir(chip)
    with pytest.raises(InputError, match="not written to standard output"):
        solve_trace(read_floorplan("chip.flp"), Config(), "chip.ptrace", "-")


def test_memory_does_not_grow_with_the_trace(tmp_path):
    floorplan, peaks = Floorplan.mesh(4, 4), []
    for rows in 13_000, 52_000:
        (tmp_path / "a.ptrace").write_text(" ".join(floorplan.names) + ("\n" + "1.25 " * 16) * rows)
        tracemalloc.start()
        assert solve_trace(floorplan, Config(), tmp_path / "a.ptrace", tmp_path / "a.ttrace").rows == rows
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0]


def test_the_command_writes_every_output(chip):
    outputs = (
        "-o",
        "a.ttrace",
        "--steady",
        "a.steady",
        "--plot",
        "a.svg",
        "--set",
        "grid_transient_file=a.grid",
    )
    result = cli_json(*ARGUMENTS, *outputs, "--init", "chip.init", "--grid", "6x5", cwd=chip)
    transient, steady = np.loadtxt(chip / "a.ttrace", skiprows=1), np.loadtxt(chip / "a.steady", usecols=1)
    assert result["rows"] == len(transient) == 20
    assert result["blocks"][1]["peak_c"] + 273.15 == pytest.approx(transient[:, 1].max(), abs=0.006)
    assert result["blocks"][1]["steady_c"] + 273.15 == pytest.approx(steady[1], abs=0.006)
    assert (chip / "a.grid").read_text().count("\n") == 20 * (1 + 4 * (1 + 30))
    assert f">{result['blocks'][1]['steady_c']:.1f}<" in (chip / "a.svg").read_text()


def test_the_command_points_out_blocks_that_almost_touch(chip):
    edit(chip / "chip.flp", r"^core0\t0.003000", "core0\t0.002998")
    done = cli(*ARGUMENTS, cwd=chip)
    assert "chip.flp:3: the edges of core1 and core0 miss by 2 um" in done.stderr
    assert re.search(r"core0 +\d+\.\d\d +\d+\.\d\d", done.stdout)


def test_the_command_never_writes_over_an_input(chip):
    assert "is also an input" in refusal(*ARGUMENTS, "-o", "./chip.ptrace", cwd=chip)


def test_the_command_takes_several_settings_in_one(chip):
    result = cli_json(*ARGUMENTS, "--set", "steady_file=a,b.steady,r_convec=0.5", cwd=chip)
    wanted = solve(chip, chip, r_convec=0.5).steady.blocks_kelvin - 273.15
    assert [block["steady_c"] for block in result["blocks"]] == pytest.approx(wanted)
    assert (chip / "a,b.steady").exists()


def test_the_command_refuses_a_key_with_two_values(chip):
    assert "grid_rows is given twice, as 4 and as 8" in refusal(
        *ARGUMENTS, "--set=GRID_ROWS=4", "--set=grid_rows=8", cwd=chip
    )
