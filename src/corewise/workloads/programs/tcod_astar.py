import numpy as np
import tcod.path

from corewise.workloads.programs import begin

SIDE = 3000

random = np.random.default_rng(1)
costs = (random.integers(1, 10, (SIDE, SIDE)) * (random.random((SIDE, SIDE)) > 0.25)).astype(np.int8)
costs[:3, :3] = costs[-3:, -3:] = 1
finder = tcod.path.AStar(costs)
begin()
finder.get_path(1, 1, SIDE - 2, SIDE - 2)
