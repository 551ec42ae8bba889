"""How large the cells along an outline should be, and its edges split to that size."""

import numpy as np
from scipy.spatial import KDTree

from fem_flow.core.arrays import Floats, Ints
from fem_flow.geometry.boundary.boundary import Boundary, ranks, split_edges
from fem_flow.geometry.boundary.rings import near_edges
from fem_flow.geometry.mesh.facets import facet_sizes

GRADING = 0.4  # the growth of the cell size with distance
FINEST = 1e-7  # the least size, as a share of the largest


def shortest_edges(vertices: Floats, edges: Ints) -> Floats:
    """The length of the shortest edge at each vertex."""
    shortest = np.full(len(vertices), np.inf)
    np.minimum.at(shortest, edges.ravel(), np.repeat(facet_sizes(vertices, edges), 2))
    return shortest


def feature_sizes(vertices: Floats, edges: Ints, largest: float) -> Floats:
    """At each vertex, twice the distance to the nearest other vertex or edge, and at most `largest`."""
    clearance = np.minimum(shortest_edges(vertices, edges), largest / 2)
    vertex, _, _, distance = near_edges(vertices, edges, clearance)
    np.minimum.at(clearance, vertex, distance)
    return np.maximum(2 * clearance, FINEST * largest)


class SizeField:
    """The least, over some points, of the size there + GRADING × the distance, and at most `largest`."""

    def __init__(self, points: Floats, sizes: Floats, largest: float) -> None:
        # Among points of about one size only the nearest matters, so each octave of sizes has a search tree.
        octaves = np.floor(np.log2(sizes / largest))
        groups = (octaves == octave for octave in np.unique(octaves[octaves < 0]))
        self._sources = [(KDTree(points[group]), sizes[group]) for group in groups]
        self._largest = largest

    def __call__(self, points: Floats) -> Floats:
        result = np.full(len(points), self._largest)
        for tree, sizes in self._sources:
            distance, nearest = tree.query(points, distance_upper_bound=self._largest / GRADING)
            result = np.minimum(result, sizes.take(nearest, mode="clip") + GRADING * distance)
        return result


def subdivided(boundary: Boundary, field: SizeField) -> Boundary:
    """The outline with each edge cut into pieces of the field's size. New vertices come after the old ones."""
    edge, points = cuts(boundary.vertices, boundary.facets, field)
    edges = split_edges(boundary.facets, edge, len(boundary.vertices) + np.arange(len(points)))
    shells = np.insert(boundary.shells, edge, boundary.shells[edge])
    return Boundary(np.concatenate([boundary.vertices, points]), edges, shells, boundary.owners)


def cuts(vertices: Floats, edges: Ints, field: SizeField) -> tuple[Ints, Floats]:
    """The points that cut edges into pieces of the field's size, in order, each with the number of its edge."""
    starts, spans = vertices[edges[:, 0]], vertices[edges[:, 1]] - vertices[edges[:, 0]]
    lengths = facet_sizes(vertices, edges)

    # Integrate 1/size along each edge by the midpoint rule, halving the intervals that are too long for it.
    edge, left, width = np.arange(len(edges)), np.zeros(len(edges)), 1.0
    intervals = []
    while len(edge):
        shares = width * lengths[edge] / field(starts[edge] + (left + width / 2)[:, None] * spans[edge])
        fine = shares <= 1
        intervals.append((edge[fine], left[fine], np.full(fine.sum(), width), shares[fine]))
        width /= 2
        edge, left = np.repeat(edge[~fine], 2), (left[~fine, None] + [0, width]).ravel()
    columns = [np.concatenate(column) for column in zip(*intervals, strict=True)]
    edge, left, widths, shares = (column[np.lexsort(columns[1::-1])] for column in columns)

    totals, reached = np.bincount(edge, shares), np.cumsum(shares) - shares
    pieces = np.maximum(np.ceil(totals - 0.3), 1).astype(np.int64)
    owner = np.repeat(np.arange(len(edges)), pieces - 1)
    goals = (np.cumsum(totals) - totals)[owner] + (ranks(pieces - 1) + 1) * (totals / pieces)[owner]
    k = np.searchsorted(reached, goals, side="right") - 1
    along = left[k] + widths[k] * (goals - reached[k]) / shares[k]
    return owner, starts[owner] + along[:, None] * spans[owner]
