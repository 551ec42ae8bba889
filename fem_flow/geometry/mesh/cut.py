"""Cut a mesh open, so that a disk can be laid over it: apart where it is pinched, and along slits from its holes."""

from itertools import pairwise

import numpy as np
from scipy.sparse import csgraph

from fem_flow.core.arrays import Bools, Ints
from fem_flow.core.graphs import components, graph
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology


def cut(mesh: Mesh, along: Bools | None = None) -> Mesh:
    """The same cells, sharing a vertex only where they reach each other around it through faces.

    `along` marks interior faces that count as no connection.
    """
    topology, corners = mesh.topology, mesh.dim + 1
    sides = topology.inner_sides if along is None else topology.inner_sides[~along]
    cell, face = np.divmod(sides, corners)
    here = cell[:, None] * corners + np.arange(corners)
    there = topology.neighbours[cell, face][:, None] * corners + topology.slots[cell, face]
    links = np.stack([here, there], axis=2)[np.arange(corners) != face[:, None]]
    labels = components(mesh.cells.size, links)
    if (count := labels.max() + 1) == len(mesh.points):
        return mesh
    points = np.empty((count, mesh.dim))
    points[labels] = mesh.points[mesh.cells.ravel()]
    return Mesh(points, Topology(labels.reshape(mesh.cells.shape)))


def slit_holes(mesh: Mesh) -> Mesh:
    """A connected planar mesh, with its boundary loops joined into one by short paths of edges."""
    mesh = cut(mesh)
    size, topology = len(mesh.points), mesh.topology
    rim = topology.boundary_vertices
    loop_of = components(size, topology.boundary)
    if len(np.unique(loop_of[rim])) == 1:
        return mesh
    edges = topology.faces[topology.inner_sides]
    lengths = np.linalg.norm(mesh.points[edges[:, 0]] - mesh.points[edges[:, 1]], axis=1)
    distance, previous, source = csgraph.dijkstra(
        graph(edges, size, lengths), directed=False, indices=rim, min_only=True, return_predecessors=True
    )
    # An edge whose ends are nearest to different loops bridges them. Each hole takes its shortest way out over such
    # bridges. The least total length would instead leave a maze of material, which no disk fills with little stretch.
    loops, spans = np.sort(loop_of[source[edges]]), distance[edges].sum(axis=1) + lengths
    bridges = np.flatnonzero(loops[:, 0] != loops[:, 1])
    bridges = bridges[np.argsort(spans[bridges])]
    bridges = bridges[np.unique(loops[bridges], axis=0, return_index=True)[1]]
    outside = loop_of[rim[mesh.points[rim, 0].argmin()]]
    ways = graph(loops[bridges], size, spans[bridges])
    outwards = csgraph.dijkstra(ways, directed=False, indices=outside, return_predecessors=True)[1]
    slits: list[tuple[int, int]] = []
    for bridge in bridges[(outwards[loops[bridges]] == loops[bridges, ::-1]).any(axis=1)]:
        path = list(edges[bridge])
        for _ in range(2):
            while previous[path[-1]] >= 0:
                path.append(previous[path[-1]])
            path.reverse()
        slits.extend(pairwise(path))
    return cut(mesh, np.isin(np.sort(edges) @ [size, 1], np.sort(slits) @ [size, 1]))


def boundary_loop(topology: Topology) -> Ints:
    """The boundary vertices of a topological disk, counter-clockwise."""
    edges = topology.boundary
    return csgraph.breadth_first_order(graph(edges, edges.max() + 1), edges[0, 0], return_predecessors=False)
