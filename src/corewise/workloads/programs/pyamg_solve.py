import numpy as np
import pyamg

from corewise.workloads.programs import begin
from corewise.workloads.programs.inputs import mesh_matrix

matrix = mesh_matrix(300_000)
solver = pyamg.ruge_stuben_solver(matrix)
right_side = np.random.default_rng(2).random(matrix.shape[0])
solver.solve(right_side, maxiter=1)
begin()
solver.solve(right_side, tol=0, maxiter=50)
