import networkit
import numpy as np

from corewise.workloads.programs import begin

SIDE = 400

random, cells = np.random.default_rng(1), np.arange(SIDE * SIDE, dtype=np.uint64).reshape(SIDE, SIDE)
ends = np.concatenate(
    [[cells[:, :-1].ravel(), cells[:, 1:].ravel()], [cells[:-1].ravel(), cells[1:].ravel()]], 1
)
ends = np.ascontiguousarray(ends[:, random.random(ends.shape[1]) > 0.2])
grid = networkit.Graph(SIDE * SIDE, weighted=True)
grid.addEdges((random.uniform(1, 9, ends.shape[1]), tuple(ends)))
searches = []
for source, target in random.integers(0, SIDE * SIDE, (30, 2)).tolist():
    rows, columns = np.divmod(np.arange(SIDE * SIDE), SIDE)
    estimates = abs(rows - target // SIDE) + abs(columns - target % SIDE)
    searches.append(networkit.distance.AStar(grid, estimates.tolist(), source, target))
begin()
while searches:
    searches.pop().run()
