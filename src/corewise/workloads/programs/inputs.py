"""Inputs that several programs share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def skewed_edges(vertices: int, edges: int) -> NDArray[Any]:
    """Pairs of vertices. Degrees have a heavy tail, and a vertex's number says nothing about it."""
    random = np.random.default_rng(1)
    ends = random.random((edges, 2)) ** [1, 3] * vertices
    pairs: NDArray[Any] = random.permutation(vertices)[ends.astype(np.int64)]
    return pairs


def mesh_matrix(points: int) -> Any:
    """The shifted Laplacian of a triangulation of random points, numbered as they were drawn."""
    from scipy import sparse, spatial

    starts, neighbours = spatial.Delaunay(
        np.random.default_rng(1).random((points, 2))
    ).vertex_neighbor_vertices
    adjacency = sparse.csr_array((np.ones(len(neighbours)), neighbours, starts))
    return sparse.csr_matrix(sparse.diags_array(np.diff(starts) + 1e-3) - adjacency)


def labelled_rows(rows: int, features: int) -> tuple[NDArray[Any], NDArray[Any]]:
    random = np.random.default_rng(1)
    table = random.random((rows, features), np.float32)
    return table, np.sin(9 * table[:, :6]).sum(axis=1) + random.normal(0, 0.5, rows)
