import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

from corewise.errors import InputError
from corewise.thermal.config import Config
from corewise.thermal.floorplan import Block, Floorplan
from corewise.thermal.model import ThermalModel
from corewise.thermal.network import Network

UNEVEN = Floorplan(
    [
        Block("hot", 0.002, 0.003, 0, 0),
        Block("tall", 0.005, 0.008, 0.002, 0),
        Block("thin", 0.002, 0.0011, 0, 0.003),
        Block("apart", 0.001, 0.002, 0, 0.006),
    ]
)
WATTS = np.array([12.0, 9.0, 1.0, 0.5])
GRID = {"model_type": "grid", "grid_rows": 6, "grid_cols": 9}
BOTH_MODELS = pytest.mark.parametrize("model", [{}, GRID])


def integrated(network, kelvin, watts, seconds):
    """The slow twin: a matrix exponential, row by row."""
    step = expm(-network.watts_per_kelvin / network.joules_per_kelvin[:, None] * seconds)
    rows = []
    for row in watts:
        steady = network.steady_kelvin(row)
        kelvin = steady + step @ (kelvin - steady)
        rows.append(kelvin)
    return np.array(rows)


@st.composite
def floorplans(draw):
    """A die cut in two, again and again."""
    pieces = [(np.array(draw(st.tuples(*[st.floats(0.004, 0.025)] * 2))), np.zeros(2))]
    for axis, share in draw(st.lists(st.tuples(st.integers(0, 1), st.floats(0.2, 0.8)), max_size=9)):
        size, corner = pieces.pop(0)
        part = np.eye(2)[axis] * size * share
        pieces += [(size - part, corner + part), (np.where(part, part, size), corner)]
    return Floorplan(Block(f"b{index}", *size, *corner) for index, (size, corner) in enumerate(pieces))


def random_watts(floorplan, rows):
    return np.random.default_rng(0).uniform(0, 1e6, (rows, len(floorplan))) * floorplan.areas_m2


@given(floorplan=floorplans(), r_convec=st.floats(0, 2))
def test_all_the_heat_reaches_the_air(floorplan, r_convec):
    config, (watts,) = Config(r_convec=r_convec), random_watts(floorplan, 1)
    x_m, y_m = floorplan.x.extent_m, floorplan.y.extent_m
    rims_m2 = [(0.03 + y_m) * (0.03 - x_m) / 4] * 2 + [(0.03 + x_m) * (0.03 - y_m) / 4] * 2
    rims_m2 += [(0.06**2 - 0.03**2) / 4] * 4
    block = ThermalModel(floorplan, config).steady(watts).nodes_kelvin - config.ambient
    grid = ThermalModel(floorplan, Config(r_convec=r_convec, **GRID)).steady(watts)
    under_die = (
        block[3 * len(floorplan) : -12] @ floorplan.areas_m2,
        (grid.cells_kelvin[3].mean() - config.ambient) * x_m * y_m,
    )
    for kelvin_m2, rims in zip(under_die, (block[-8:], grid.nodes_kelvin[-8:] - config.ambient), strict=True):
        to_air = (kelvin_m2 + rims @ rims_m2) / (r_convec * 0.06**2 + config.t_sink / config.k_sink)
        assert to_air == pytest.approx(watts.sum())


@BOTH_MODELS
@given(floorplan=floorplans(), seconds=st.sampled_from([3e-6, 1e-3, 0.5]))
def test_shorter_steps_and_pauses_change_nothing(model, floorplan, seconds):
    """On a grid, the few long steps are taken by the series and the many short ones through the modes."""
    coarse, fine = (ThermalModel(floorplan, Config(**model, sampling_intvl=seconds / n)) for n in (1, 200))
    watts = random_watts(floorplan, 6)
    pieces = np.concatenate([fine.advance(piece) for piece in np.split(watts.repeat(200, 0), [1, 700, 703])])
    assert pieces[199::200] == pytest.approx(coarse.advance(watts), abs=0.005)
    assert fine.now.nodes_kelvin == pytest.approx(coarse.now.nodes_kelvin, abs=0.005)


def test_a_long_trace_on_a_grid_follows_a_new_start():
    config, watts = Config(**GRID | {"grid_rows": 40}, sampling_intvl=1e-3), random_watts(UNEVEN, 200)
    whole, by_rows = ThermalModel(UNEVEN, config), ThermalModel(UNEVEN, config)
    whole.advance(watts)
    for model in whole, by_rows:
        model.start_at(np.random.default_rng(1).uniform(330, 350, 28))
    expected = np.concatenate([by_rows.advance(row[None]) for row in watts])
    assert whole.advance(watts) == pytest.approx(expected, abs=0.005)
    assert whole._solver._modes and not by_rows._solver._modes


def test_a_layer_of_next_to_nothing_is_solved_on_a_grid_and_refused_in_blocks():
    thin, thinner = (ThermalModel(UNEVEN, Config(**GRID, t_interface=t)).steady(WATTS) for t in (2e-9, 1e-9))
    assert thinner.nodes_kelvin == pytest.approx(thin.nodes_kelvin, abs=0.005)
    with pytest.raises(InputError, match="too thin"):
        ThermalModel(UNEVEN, Config(t_chip=1e-9)).advance([WATTS])


@pytest.mark.parametrize("rows", [1, 2, 7, 5000])
def test_the_block_model_is_stepped_exactly(rows):
    config, watts = Config(sampling_intvl=1e-3), np.random.default_rng(0).uniform(0, 20, (rows, 4))
    model = ThermalModel(UNEVEN, config)
    expected = integrated(Network(UNEVEN, config), model.now.nodes_kelvin, watts, 1e-3)
    assert model.advance(watts) == pytest.approx(expected[:, :4], abs=1e-6)
    assert model.now.nodes_kelvin == pytest.approx(expected[-1], abs=1e-6)


@given(
    rows=st.integers(1, 6),
    columns=st.integers(1, 6),
    cell_m=st.tuples(st.floats(2e-4, 4.9e-3), st.floats(2e-4, 4.9e-3)),
    seconds=st.sampled_from([1e-7, 1e-5, 1e-3, 0.1, 100]),
)
def test_a_grid_is_the_block_network_of_its_cells(rows, columns, cell_m, seconds):
    cells = Floorplan(
        Block(f"{row}_{column}", *cell_m, column * cell_m[0], row * cell_m[1])
        for row in range(rows)
        for column in range(columns)
    )
    config = Config(model_type="grid", grid_rows=rows, grid_cols=columns, sampling_intvl=seconds)
    network, model, generator = Network(cells, config), ThermalModel(cells, config), np.random.default_rng(0)
    watts = generator.uniform(0, 2e6, (4, len(cells))) * cells.areas_m2
    steady = model.steady(watts[0])
    assert steady.nodes_kelvin == pytest.approx(network.steady_kelvin(watts[0]), abs=1e-6)
    assert steady.cells_kelvin[0, 0] == pytest.approx(steady.blocks_kelvin[-columns:])
    start = generator.uniform(320, 350, len(steady.nodes_kelvin))
    model.start_at(start)
    expected = integrated(network, start, watts, seconds)
    assert model.advance(watts) == pytest.approx(expected[:, : len(cells)], abs=0.005)
    assert model.now.nodes_kelvin == pytest.approx(expected[-1], abs=0.005)


def test_cells_of_any_shape_converge_on_one_answer():
    def hottest(rows, columns):
        config = Config(model_type="grid", grid_rows=rows, grid_cols=columns, grid_map_mode="max")
        return ThermalModel(UNEVEN, config).steady(WATTS).blocks_kelvin[0]

    assert hottest(24, 112) == pytest.approx(hottest(128, 112), abs=0.1)
    assert hottest(128, 21) == pytest.approx(hottest(128, 112), abs=0.1)


def test_map_modes_read_the_cells_of_a_block():
    def steady(mode):
        config = Config(model_type="grid", grid_rows=8, grid_cols=7, grid_map_mode=mode)
        return ThermalModel(UNEVEN, config).steady(WATTS)

    hot = steady("avg").cells_kelvin[0, 5:, :2]
    for mode, kelvin in {
        "min": hot.min(),
        "max": hot.max(),
        "avg": hot.mean(),
        "center": hot[1].mean(),
    }.items():
        assert steady(mode).blocks_kelvin[0] == pytest.approx(kelvin)


@BOTH_MODELS
def test_a_gap_in_the_floorplan_starts_as_warm_as_the_rest(model):
    chip = ThermalModel(UNEVEN, Config(**model, init_temp=318.15))
    assert chip.advance(np.zeros((3, 4))) == pytest.approx(318.15)


@BOTH_MODELS
def test_with_leakage_a_transient_ends_at_the_steady_state(model):
    settings = {**model, "r_convec": 3, "sampling_intvl": 200}
    leaky = ThermalModel(UNEVEN, Config(**settings, leakage_used=True))
    steady = leaky.steady(WATTS).blocks_kelvin
    assert (steady > ThermalModel(UNEVEN, Config(**settings)).steady(WATTS).blocks_kelvin + 2).all()
    assert leaky.advance(np.tile(WATTS, (20, 1)))[-1] == pytest.approx(steady, abs=0.01)


@BOTH_MODELS
def test_runaway_and_impossible_powers_are_refused(model):
    chip = ThermalModel(UNEVEN, Config(**model, r_convec=10, leakage_used=True))
    for watts, cause in [
        (WATTS, "runaway"),
        (WATTS * 1000, "in watts"),
        (-WATTS, "negative"),
        (WATTS * np.nan, "finite"),
        (WATTS[:3], "shape"),
    ]:
        with pytest.raises(InputError, match=cause):
            chip.steady(watts)
