"""A die coloured by temperature."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from corewise.errors import printable
from corewise.report.canvas import drawn_as
from corewise.thermal.floorplan import Floorplan, Values

FORMATS = ("png", "svg", "pdf")
DIE_INCHES = 6.5
LARGEST_POINTS, SMALLEST_POINTS = 9, 4.5
# A line's height and a letter's width, as shares of the font's size, with some room to spare.
LINE_HEIGHT, LETTER_WIDTH = 1.35, 0.68


def draw_heat_map(
    axes: Axes,
    floorplan: Floorplan,
    celsius: Values,
    low: float,
    high: float,
    cells_celsius: Values | None = None,
    inches: float = 0,
) -> ScalarMappable:
    """Colour each block, or each cell if there are cells. Labels need the `inches` of the longer side."""
    scale = Normalize(low, max(high, low + 0.1))
    colours = ScalarMappable(scale, "inferno")
    x, y = floorplan.x, floorplan.y
    extent_mm = 0, x.extent_m * 1e3, 0, y.extent_m * 1e3
    if cells_celsius is not None:
        axes.imshow(cells_celsius, colours.cmap, scale, extent=extent_mm, interpolation="nearest")
    points_per_mm = 72 * inches / max(extent_mm)
    rectangles_mm = np.column_stack([x.start_m, y.start_m, x.size_m, y.size_m]) * 1e3
    for name, value, (left, bottom, width, height) in zip(
        floorplan.names, celsius, rectangles_mm, strict=True
    ):
        fill = colours.cmap(scale(value)) if cells_celsius is None else "none"
        axes.add_patch(Rectangle((left, bottom), width, height, facecolor=fill, edgecolor="#999", lw=0.5))
        if label := _label(printable(name), f"{value:.1f}", width * points_per_mm, height * points_per_mm):
            points, text, rotation = label
            ink = "black" if scale(value) > 0.6 else "white"
            centre = left + width / 2, bottom + height / 2
            axes.text(*centre, text, size=points, rotation=rotation, color=ink, ha="center", va="center")
    axes.set(xlim=extent_mm[:2], ylim=extent_mm[2:], aspect="equal")
    return colours


def _label(name: str, value: str, width_points: float, height_points: float) -> tuple[float, str, int] | None:
    """The size, text and rotation of the fullest label that fits."""
    for lines in [name, value], [f"{name} {value}"], [name], [value]:
        for rotation, along, across in (0, width_points, height_points), (90, height_points, width_points):
            points = min(along / max(map(len, lines)) / LETTER_WIDTH, across / len(lines) / LINE_HEIGHT)
            if points >= SMALLEST_POINTS:
                return min(points, LARGEST_POINTS), "\n".join(lines), rotation
    return None


def heat_map_image(floorplan: Floorplan, celsius: Values, cells_celsius: Values | None, kind: str) -> bytes:
    """A steady state as a file of one of the `FORMATS`."""
    return drawn_as(lambda: _steady_state(floorplan, celsius, cells_celsius), kind)[0]


def _steady_state(floorplan: Floorplan, celsius: Values, cells_celsius: Values | None) -> Figure:
    shown = celsius if cells_celsius is None else cells_celsius
    sides = np.array([floorplan.x.extent_m, floorplan.y.extent_m])
    width, height = DIE_INCHES * sides / sides.max()
    figure = Figure((max(width, 2) + 1.7, max(height, 2) + 0.9), layout="compressed")
    axes = figure.subplots()
    colours = draw_heat_map(axes, floorplan, celsius, shown.min(), shown.max(), cells_celsius, DIE_INCHES)
    axes.set(xlabel="mm", ylabel="mm", title=f"Steady state: {shown.min():.1f} to {shown.max():.1f} °C")
    figure.colorbar(colours, ax=axes, label="°C")
    return figure
