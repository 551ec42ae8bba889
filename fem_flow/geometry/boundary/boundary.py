"""The oriented boundary of a region, sorted into shells and parts."""

from dataclasses import dataclass, replace
from math import factorial

import numpy as np
from scipy.spatial import KDTree

from fem_flow.core.arrays import Bools, Floats, Ints
from fem_flow.core.graphs import components
from fem_flow.core.matrices import determinants


@dataclass(frozen=True, eq=False)
class Boundary:
    """Outward edges or triangles `facets` on `vertices`.

    A shell is one closed ring or surface. `shells` gives each facet's shell, in rising order, and `owners` gives each
    shell's part, in rising order too. A part's outer shell comes before its holes. A ring's edges are consecutive.
    """

    vertices: Floats
    facets: Ints
    shells: Ints
    owners: Ints

    @property
    def dim(self) -> int:
        return self.vertices.shape[1]

    @property
    def part_count(self) -> int:
        return int(self.owners[-1]) + 1

    @property
    def part_volumes(self) -> Floats:
        return np.bincount(self.owners, shell_volumes(self.vertices, self.facets, self.shells)).astype(np.float64)

    def moved(self, vertices: Floats) -> Boundary:
        return replace(self, vertices=vertices)

    def part(self, number: int) -> Boundary:
        first, last = np.searchsorted(self.owners, [number, number + 1])
        rows = slice(*np.searchsorted(self.shells, [first, last]))
        vertices, facets = compacted(self.vertices, self.facets[rows])
        return Boundary(vertices, facets, self.shells[rows] - first, self.owners[first:last] - number)


def shell_volumes(vertices: Floats, facets: Ints, shells: Ints) -> Floats:
    """The signed volume in each shell, summed from one of its own vertices so that a small far one keeps its digits."""
    apexes = vertices[facets[np.unique(shells, return_index=True)[1], 0]]
    return np.bincount(shells, determinants(vertices[facets] - apexes[shells, None])) / factorial(facets.shape[1])


def compacted(vertices: Floats, facets: Ints) -> tuple[Floats, Ints]:
    """Without the vertices that no facet uses."""
    used, renumbered = np.unique(facets, return_inverse=True)
    return vertices[used], renumbered.reshape(facets.shape)


def representatives(vertices: Floats, tolerance: float) -> Ints:
    """For each vertex, the first of those that are linked to it by steps of at most `tolerance`."""
    order = np.lexsort(vertices.T)
    fresh = np.append(True, (vertices[order[1:]] != vertices[order[:-1]]).any(axis=1))
    distinct = vertices[order[fresh]]
    pairs = KDTree(distinct, balanced_tree=False, compact_nodes=False).query_pairs(tolerance, output_type="ndarray")
    clusters = np.empty(len(vertices), np.int64)
    clusters[order] = components(len(distinct), pairs)[np.cumsum(fresh) - 1]
    firsts = np.full(len(vertices), len(vertices))
    np.minimum.at(firsts, clusters, np.arange(len(vertices)))
    return firsts[clusters]


def copies(simplices: Ints) -> tuple[Ints, Bools]:
    """An order that puts simplices with the same corners together, and whether each in it is the first of its kind."""
    corners = np.sort(simplices, axis=1)
    order = np.lexsort(corners.T)
    return order, np.asarray(np.diff(corners[order], axis=0, prepend=-1).any(axis=1))


def ranks(counts: Ints) -> Ints:
    """0, 1, …, count − 1 for each count in turn."""
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)


def split_edges(edges: Ints, edge: Ints, vertex: Ints) -> Ints:
    """The edges with each `vertex` put into its `edge`. Those of one edge are listed from its tail to its head."""
    return np.column_stack([np.insert(edges[:, 0], edge + 1, vertex), np.insert(edges[:, 1], edge, vertex)])
