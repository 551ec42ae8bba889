"""Calculus on a closed boundary of outward edges or triangles, in the plane and in space alike."""

from collections.abc import Callable
from itertools import combinations
from math import factorial

import numpy as np
from scipy import sparse

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.matrices import determinants


def facet_normals(vertices: Floats, facets: Ints) -> Floats:
    """Outward normals, each as long as its facet is large."""
    spans = vertices[facets[:, 1:]] - vertices[facets[:, :1]]
    return spans[:, 0, ::-1] * [1, -1] if facets.shape[1] == 2 else np.cross(spans[:, 0], spans[:, 1]) / 2


def facet_sizes(vertices: Floats, facets: Ints) -> Floats:
    """Lengths of edges, in the plane or in space, or areas of triangles."""
    if facets.shape[1] == 2:
        return np.linalg.norm(vertices[facets[:, 1]] - vertices[facets[:, 0]], axis=1)
    return np.linalg.norm(facet_normals(vertices, facets), axis=1)


def at_vertices(facets: Ints, values: Floats) -> Floats:
    """The sum at each vertex of `values` (facets, corners, ...)."""
    total = np.zeros((facets.max() + 1, *values.shape[2:]))
    np.add.at(total, facets, np.broadcast_to(values, facets.shape + values.shape[2:]))
    return total


def volume_and_centroid(vertices: Floats, facets: Ints) -> tuple[float, Floats]:
    """Of the region inside, from the cones over its facets."""
    dim, apex = facets.shape[1], vertices.mean(axis=0)
    corners = (vertices - apex)[facets]
    cones = determinants(corners) / factorial(dim)
    volume = float(cones.sum())
    return volume, apex + cones @ corners.sum(axis=1) / ((dim + 1) * volume or 1)


def facet_edges(facets: Ints) -> Ints:
    """(facets, edges of a facet, 2), with the lower vertex first."""
    return np.sort(facets[:, list(combinations(range(facets.shape[1]), 2))], axis=2)


def refined(vertices: Floats, facets: Ints, longest: Callable[[Floats], Floats]) -> tuple[sparse.csr_array, Ints]:
    """Halve edges until each is within `longest(its midpoint)`.

    Gives the matrix from the old vertices to all the new ones, which also serves once they move, and the new facets.
    """
    corners = np.array(list(combinations(range(facets.shape[1]), 2)))
    spread = sparse.eye_array(len(vertices), format="csr")
    while True:
        points, count = spread @ vertices, spread.shape[0]
        keys, numbers = np.unique(facet_edges(facets) @ [count, 1], return_inverse=True)
        tails, heads = np.divmod(keys, count)
        lengths = np.linalg.norm(points[tails] - points[heads], axis=1)
        too_long = lengths > longest((points[tails] + points[heads]) / 2)
        if not too_long.any():
            return spread, facets
        # An edge waits until no facet beside it has a longer one to halve. So a facet is cut once, and stays stout.
        ranks = np.where(too_long, lengths.argsort().argsort(), -1)[numbers]
        too_long[numbers[ranks < ranks.max(axis=1, keepdims=True)]] = False
        rows, sides = np.nonzero(too_long[numbers])
        middles = count + (too_long.cumsum() - 1)[numbers[rows, sides]]
        facets, halves = facets.copy(), facets[rows]
        facets[rows, corners[sides, 0]] = halves[np.arange(len(rows)), corners[sides, 1]] = middles
        facets = np.concatenate([facets, halves])
        spread = sparse.vstack([spread, (spread[tails[too_long]] + spread[heads[too_long]]) / 2], format="csr")
