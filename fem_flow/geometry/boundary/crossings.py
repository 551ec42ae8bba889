"""Where a boundary crosses itself: a tree of boxes finds the facets that are close, and each pair is tested."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.jit.compiled import Axes, axes, inline, kernel
from fem_flow.core.jit.vectors import Vector, cross, dot, minus, moved, vector

FACETS_PER_CALL = 20_000  # Ctrl-C is heard between calls


def first_crossing(vertices: Floats, facets: Ints) -> Floats | None:
    """A point where an edge meets a facet with which it shares no vertex, or None."""
    return next((points[0] for points, _ in _batches(vertices, facets) if len(points)), None)


def crossings(vertices: Floats, facets: Ints) -> tuple[Floats, Ints]:
    """For each facet with such an edge, one such point, and the numbers of that facet and of the one that is met."""
    points, pairs = zip(*_batches(vertices, facets), strict=True)
    return np.concatenate(points), np.concatenate(pairs)


def _batches(vertices: Floats, facets: Ints) -> Iterator[tuple[Floats, Ints]]:
    vertices = np.array(vertices, dtype=np.float64)
    # A k-d tree's order puts near facets side by side, so that halving the list again and again gives tight boxes.
    order = KDTree(vertices[facets].mean(axis=1), leafsize=1, compact_nodes=False).indices
    facets = np.asarray(facets)[order].astype(np.int64)
    dim, corners = vertices.shape[1], vertices[facets]
    leaves = 1 << (len(facets) - 1).bit_length()
    lower, upper = np.full((2 * leaves, dim), np.inf), np.full((2 * leaves, dim), -np.inf)
    slots = leaves + np.arange(len(facets)) * leaves // len(facets)
    lower[slots], upper[slots] = corners.min(axis=1), corners.max(axis=1)
    while leaves := leaves // 2:  # node k has the children 2k and 2k + 1
        left, right = slice(2 * leaves, 4 * leaves, 2), slice(2 * leaves + 1, 4 * leaves, 2)
        lower[leaves : 2 * leaves] = np.minimum(lower[left], lower[right])
        upper[leaves : 2 * leaves] = np.maximum(upper[left], upper[right])
    held = np.zeros((len(lower), dim), np.int64)
    held[slots] = facets
    for start in range(0, len(facets), FACETS_PER_CALL):
        batch = slice(start, start + FACETS_PER_CALL)
        points, met = _search(axes(dim), vertices, held, lower, upper, slots[batch])
        found = met >= 0
        yield points[found, :dim], np.column_stack([order[batch][found], order[np.searchsorted(slots, met[found])]])


@inline
def _meeting(axes: Axes, vertices: Floats, tail: int, head: int, facet: Ints) -> Vector:
    """Where an edge meets a facet, or NaN. Lying in the facet's plane does not count."""
    nowhere = np.nan, np.nan, np.nan
    for k in range(len(axes)):
        if facet[k] == tail or facet[k] == head:
            return nowhere
    p, q = vector(axes, vertices[tail]), vector(axes, vertices[head])
    a, b, c = vector(axes, vertices[facet[0]]), vector(axes, vertices[facet[1]]), vector(axes, vertices[facet[-1]])
    normal = cross(minus(b, a), minus(c, a) if len(axes) == 3 else (0.0, 0.0, 1.0))
    start, end = dot(normal, minus(p, a)), dot(normal, minus(q, a))
    if start == end or min(start, end) > 0 or max(start, end) < 0:
        return nowhere
    point = moved(p, start / (start - end), minus(q, p))
    a, b, c = minus(a, point), minus(b, point), minus(c, point)
    if len(axes) == 2:
        return point if dot(a, b) <= 0 else nowhere
    least = min(dot(normal, cross(a, b)), dot(normal, cross(b, c)), dot(normal, cross(c, a)))
    return point if least >= -1e-12 * dot(normal, normal) else nowhere


@kernel
def _search(
    axes: Axes, vertices: Floats, facets: Ints, lower: Floats, upper: Floats, leaves: Ints
) -> tuple[Floats, Ints]:
    """For each of these leaves, a point where its facet meets another, and the other's leaf or else -1."""
    dim, stack = len(axes), np.empty(128, np.int64)
    points, met = np.empty((len(leaves), 3)), np.full(len(leaves), -1)
    for row, leaf in enumerate(leaves):
        stack[0], depth = 1, 1
        while depth and met[row] < 0:
            depth -= 1
            node, near = stack[depth], True
            for a in range(dim):
                near &= (lower[node, a] <= upper[leaf, a]) & (lower[leaf, a] <= upper[node, a])
            if near and 2 * node < len(lower):
                stack[depth], stack[depth + 1] = 2 * node, 2 * node + 1
                depth += 2
            elif near:
                for k in range(3 if dim == 3 else 1):
                    point = _meeting(axes, vertices, facets[leaf, k], facets[leaf, (k + 1) % dim], facets[node])
                    if not np.isnan(point[0]):
                        points[row, 0], points[row, 1], points[row, 2] = point
                        met[row] = node
    return points, met
