"""Cut a solid's mesh open, so that a ball can be laid over it: across its handles, and from its cavities outwards.

Cells that are glued only along a tree form a ball, and it stays one when the last open face round an interior edge is
closed. What cannot be closed so is a sheet across each handle. A sheet that wanders leaves flaps and stalks, so each
is moved to the least area that it can have. The way into a cavity would shrink to a line, so a wide one is held open.
"""

from heapq import heappop, heappush

import numpy as np
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from fem_flow.core.arrays import Bools, Floats, Ints
from fem_flow.core.errors import ConvergenceError
from fem_flow.core.graphs import components, graph
from fem_flow.core.progress import report
from fem_flow.geometry.boundary.boundary import shell_volumes
from fem_flow.geometry.boundary.surfaces import edge_numbers, half_edges, sheets_of, twin_pairs, wound_alike
from fem_flow.geometry.mesh.cut import cut
from fem_flow.geometry.mesh.facets import facet_sizes
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology

DEPTH_POWER = 4  # a path costs its length over this power of its depth, so that paths meet where the solid is thin
TOTAL_CAPACITY = 2**29  # SciPy's maximum flow takes 32-bit integers


def handles_and_cavities(topology: Topology) -> tuple[int, int]:
    """From the boundary's Euler characteristic, which is 2 for each closed surface, less 2 for each handle."""
    surfaces = int(_surfaces(topology).max()) + 1
    return surfaces - (len(topology.boundary_vertices) - len(topology.boundary) // 2) // 2, surfaces - 1


def cut_to_ball(mesh: Mesh) -> Mesh:
    """The same cells of a connected solid, parted along cuts so that their boundary is one sphere."""
    mesh = cut(mesh)
    if _is_ball(topology := mesh.topology):
        return mesh
    pairs, centres = topology.inner_pairs, mesh.centres
    depths = KDTree(mesh.points[topology.boundary].mean(axis=1)).query(centres)[0]
    costs = facet_sizes(centres, pairs) / depths[pairs].mean(axis=1) ** DEPTH_POWER
    root = int(depths.argmax())
    held = _sheets_from_cavities(mesh, centres[root])
    first = _cuts_along(held, held, topology, costs, root)
    opened = cut(mesh, _cuts_along(_shrunk(mesh, first, held), held, topology, costs, root))
    if not _is_ball(opened.topology):
        raise ConvergenceError("No cuts were found that open this solid into a ball. Use source_map, which needs none.")
    return opened


def _is_ball(topology: Topology) -> bool:
    """Whether the boundary is one sphere, with two facets at each edge."""
    return np.bincount(edge_numbers(topology.boundary)).max() == 2 and handles_and_cavities(topology) == (0, 0)


def _surfaces(topology: Topology) -> Ints:
    """For each boundary facet, the number of the closed surface that it is on."""
    labels = components(topology.cells.max() + 1, half_edges(topology.boundary))
    return np.unique(labels[topology.boundary[:, 0]], return_inverse=True)[1]


def _sheets_from_cavities(mesh: Mesh, root: Floats) -> Bools:
    """Interior faces along a half-plane from the middle of each cavity, away from the root: it opens as a clam does."""
    topology, centres = mesh.topology, mesh.centres
    faces, pairs, surfaces = topology.faces[topology.inner_sides], topology.inner_pairs, _surfaces(topology)
    held = np.zeros(len(pairs), bool)
    for cavity in np.flatnonzero(shell_volumes(mesh.points, topology.boundary, surfaces) < 0):
        wall = np.unique(topology.boundary[surfaces == cavity])
        middle = mesh.points[wall].mean(axis=0)
        spokes, away = mesh.points[wall] - middle, middle - root
        widest = np.linalg.svd(np.cross(spokes, away), full_matrices=False)[2][0]  # the normal of the widest section
        above, beyond = (centres - middle) @ widest > 0, (centres - middle) @ away > 0
        sheet = (above[pairs[:, 0]] != above[pairs[:, 1]]) & beyond[pairs].all(axis=1)
        pieces = components(len(mesh.points), half_edges(faces[sheet]))
        held |= sheet & np.isin(pieces[faces[:, 0]], pieces[wall])
    return held


def _cuts_along(wanted: Bools, held: Bools, topology: Topology, costs: Floats, root: int) -> Bools:
    """Interior faces whose cutting leaves a ball: the `held` ones, and as far as can be no others but the `wanted`."""
    pairs, count = topology.inner_pairs, len(topology.cells)
    ways = csgraph.dijkstra(graph(pairs[~wanted], count, costs[~wanted]), directed=False, indices=root)
    # Ranks order the faces for the tree and for closing alike. Cells that the wanted faces shut off come last.
    ranks = np.argsort(np.lexsort([costs, ways[pairs].max(axis=1), wanted, held]))
    in_tree = np.isin(ranks + 1, csgraph.minimum_spanning_tree(graph(pairs, count, (ranks + 1).astype(float))).data)
    return _zipped(topology, ~in_tree, held, ranks)


def _zipped(topology: Topology, is_open: Bools, held: Bools, ranks: Ints) -> Bools:
    """The interior faces that stay open when each is closed, in order of rank, once it is the last at some edge."""
    numbers = edge_numbers(np.concatenate([topology.faces[topology.inner_sides], topology.boundary])).reshape(-1, 3)
    edges, outer_edges = numbers[: len(is_open)], numbers[len(is_open) :]
    # Boundary facets count as open for good. While one face is open at an edge, the sum of their numbers names it.
    counts = np.bincount(np.concatenate([edges[is_open], outer_edges]).ravel(), minlength=numbers.max() + 1)
    sums = np.zeros(len(counts), np.int64)
    np.add.at(sums, edges[is_open], np.flatnonzero(is_open)[:, None])
    ready, is_open = sorted((ranks[face], face) for face in sums[counts == 1]), is_open.copy()
    while ready:
        face = heappop(ready)[1]
        if is_open[face] and not held[face]:
            is_open[face] = False
            for edge in edges[face]:
                counts[edge] -= 1
                sums[edge] -= face
                if counts[edge] == 1:
                    heappush(ready, (ranks[sums[edge]], sums[edge]))
    return is_open


def _shrunk(mesh: Mesh, is_cut: Bools, held: Bools) -> Bools:
    """Each sheet in turn, the largest first, is replaced by the faces of least area that part its two sides."""
    faces, pairs = mesh.topology.faces[mesh.topology.inner_sides], mesh.topology.inner_pairs
    rows, is_cut = np.flatnonzero(is_cut & ~held), is_cut.copy()
    if not len(rows):
        return is_cut
    areas = facet_sizes(mesh.points, faces)
    capacities = np.ceil(areas * (TOTAL_CAPACITY / areas.sum())).astype(np.int32)
    turned = (wound_alike(faces[rows], twin_pairs(faces[rows])) != faces[rows]).any(axis=1)
    sides, sheets = np.where(turned[:, None], pairs[rows, ::-1], pairs[rows]), sheets_of(faces[rows])
    source, sink = len(mesh.cells), len(mesh.cells) + 1
    for done, sheet in enumerate(np.argsort(-np.bincount(sheets, areas[rows]))):
        report("Cutting the handles", done, sheets.max() + 1)
        own, (behind, ahead), whole = rows[sheets == sheet], sides[sheets == sheet].T, np.flatnonzero(~is_cut)
        ends = np.column_stack([np.full(len(own), source), behind]), np.column_stack([ahead, np.full(len(own), sink)])
        links = np.concatenate([pairs[whole], pairs[whole, ::-1], *ends])
        network = graph(links, sink + 1, capacities[np.concatenate([whole, whole, own, own])])
        spare = network - csgraph.maximum_flow(network, source, sink).flow
        passed = np.zeros(sink + 1, bool)
        passed[csgraph.breadth_first_order(spare > 0, source, return_predecessors=False)] = True
        is_cut[whole] = passed[pairs[whole, 0]] != passed[pairs[whole, 1]]
        is_cut[own] = ~passed[behind] | passed[ahead]
    return is_cut
