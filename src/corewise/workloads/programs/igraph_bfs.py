import igraph

from corewise.workloads.programs import begin
from corewise.workloads.programs.inputs import skewed_edges

graph = igraph.Graph(300_000, skewed_edges(300_000, 1_200_000))
begin()
graph.eccentricity(range(100))
