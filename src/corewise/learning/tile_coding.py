"""Tile coding (Sutton and Barto, section 9.5.4): Q is the mean of several coarse, offset tables."""

from corewise.jit import Floats, Ints, component


@component
class TileCoding:
    """Select a row in each tiling, then `evaluate`; `update` follows an `evaluate` of the same rows."""

    learned = ("cells",)

    tilings: int
    rows: int
    selected: Ints
    cells: Floats
    values: Floats

    def __init__(self, tilings: int, rows: int, actions: int) -> None:
        self.tilings, self.rows = tilings, rows
        self.selected = Ints(tilings, bits=max(rows.bit_length(), 1), signed=False)
        self.cells = Floats(tilings * rows * actions)
        self.values = Floats(actions)

    def coarsen(self, coordinate: int, tiling: int) -> int:
        """With k tilings a tile is k wide, and each tiling is shifted by one more than the last."""
        return (coordinate + tiling) // self.tilings

    def select(self, tiling: int, hashed: int) -> None:
        """Choose a tiling's row by the 32-bit hash of a tile's coordinates."""
        self.selected[tiling] = hashed * self.rows >> 32

    def evaluate(self) -> None:
        self.values.clear()
        for tiling in range(self.tilings):
            self.values.add_scaled(0, self.cells, self._row_start(tiling), len(self.values), 1 / self.tilings)

    def update(self, errors: Floats, alpha: float) -> None:
        """Move each action's value by `alpha` times its error, which is the target less the value."""
        for tiling in range(self.tilings):
            self.cells.add_scaled(self._row_start(tiling), errors, 0, len(self.values), alpha)

    def _row_start(self, tiling: int) -> int:
        return (tiling * self.rows + self.selected[tiling]) * len(self.values)
