import numpy as np
from scipy.sparse.linalg import cg

from corewise.workloads.programs import begin
from corewise.workloads.programs.inputs import mesh_matrix

matrix = mesh_matrix(600_000)
right_side = np.random.default_rng(2).random(matrix.shape[0])
begin()
cg(matrix, right_side, rtol=0, maxiter=100)
