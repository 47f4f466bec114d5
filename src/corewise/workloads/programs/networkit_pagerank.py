import networkit
import numpy as np

from corewise.workloads.programs import begin
from corewise.workloads.programs.inputs import skewed_edges

graph = networkit.Graph(500_000)
graph.addEdges(tuple(np.ascontiguousarray(skewed_edges(500_000, 1_500_000).T, np.uint64)))
ranking = networkit.centrality.PageRank(graph, tol=1e-14)
begin()
ranking.run()
