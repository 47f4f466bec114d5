"""What all figures share: their style, size and legend, and their files."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

Drawing = Callable[[], Figure]

WIDTH_INCHES, BAR_INCHES, LETTER_INCHES = 10, 0.19, 0.068
LONGEST_LABEL = 60
# Okabe and Ito's colours, which colour-blind readers can tell apart, then others for long lists.
COLOURS = ["#e69f00", "#009e73", "#0072b2", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442"]
COLOURS += [to_hex(mpl.colormaps["tab20b"](4 * hue + shade)) for shade in (0, 3, 1) for hue in range(5)]
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "svg.hashsalt": "corewise",
    "text.parse_math": False,
    "savefig.dpi": 150,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9.5,
    "axes.formatter.useoffset": False,
    "axes.axisbelow": True,
    "grid.color": "#e8eaed",
    "legend.frameon": False,
}
_UNDATED = {"svg": ["Date", "Creator", "Format", "Type"], "pdf": ["CreationDate"], "png": []}


def drawn_as(draw: Drawing, *formats: str) -> list[bytes]:
    files = []
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # A browser draws the text in its own fonts.
        figure = draw()
        for form in formats:
            file = io.BytesIO()
            figure.savefig(file, format=form, metadata=dict.fromkeys(_UNDATED[form]))
            figure.set_layout_engine(None)  # Laying it out is half of the work, and once is enough.
            files.append(file.getvalue())
    return files


def svgs(drawings: Mapping[str, Drawing]) -> dict[str, str]:
    return {name: drawn_as(draw, "svg")[0].decode() for name, draw in drawings.items()}


def new_figure(height_inches: float, width_inches: float = WIDTH_INCHES) -> Figure:
    return Figure(figsize=(width_inches, height_inches), layout="constrained")


def add_legend(figure: Figure, handles: Sequence[Any], labels: Sequence[str], columns: int = 4) -> None:
    """It takes as many of `columns` as fit, and makes the figure taller by its rows."""
    # The space keeps a name that starts with an underscore from being left out.
    names = [f" {shortened(label)}" for label in labels]
    entry_inches = 0.5 + LETTER_INCHES * max(map(len, names), default=0)
    figure.set_figwidth(max(figure.get_figwidth(), entry_inches))
    columns = min(columns, int(figure.get_figwidth() / entry_inches))
    figure.set_figheight(figure.get_figheight() + BAR_INCHES * -(-len(names) // columns))
    figure.legend(
        handles, names, loc="outside upper center", ncols=columns, handletextpad=0.3, columnspacing=1.4
    )


def shortened(label: str) -> str:
    return (
        label
        if len(label) <= LONGEST_LABEL
        else f"{label[: LONGEST_LABEL // 2]}…{label[1 - LONGEST_LABEL // 2 :]}"
    )
