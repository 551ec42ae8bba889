"""The corners and creases of a boundary: where its normal turns by more than a given angle."""

from typing import NamedTuple

import numpy as np

from fem_flow.core.arrays import Bools, Floats, Ints
from fem_flow.geometry.mesh.facets import at_vertices, facet_edges
from fem_flow.points.boundary.rim import Rim

ROUND_OFF = 1e-9  # so that a bend of just the given angle is a feature nowhere, and not here and there


class Features(NamedTuple):
    """Vertices, and the edges of a surface, each with the mean of the normals round it."""

    corners: Ints
    corner_normals: Floats
    creases: Ints
    crease_normals: Floats


def features_of(rim: Rim, angle: float) -> Features:
    """`angle` is in radians."""
    if rim.facets.shape[1] == 2:
        corners, normals = _bends(rim.facets.reshape(-1, 1), np.repeat(rim.normals, 2, axis=0), angle)
        return Features(corners[:, 0], normals, np.zeros((0, 2), np.int64), np.zeros((0, 2)))
    creases, crease_normals = _bends(facet_edges(rim.facets).reshape(-1, 2), np.repeat(rim.normals, 3, axis=0), angle)
    triangles = rim.vertices[rim.facets]
    ahead, behind = (_unit(np.roll(triangles, shift, axis=1) - triangles) for shift in (1, -1))
    openings = np.arccos((ahead * behind).sum(axis=2).clip(-1, 1))
    corners = np.flatnonzero(_is_corner(rim.vertices, creases, at_vertices(rim.facets, openings), angle))
    normals = at_vertices(rim.facets, openings[:, :, None] * rim.normals[:, None])[corners]
    some = np.zeros_like(rim.vertices)
    some[rim.facets] = rim.normals[:, None]
    return Features(corners, _unit_or(normals, some[corners]), creases, crease_normals)


def _bends(joints: Ints, normals: Floats, angle: float) -> tuple[Ints, Floats]:
    """Of vertices or edges, listed once for each facet that they bound, those at which the normals disagree."""
    keys = np.ravel_multi_index(tuple(joints.T), (joints.max() + 1,) * joints.shape[1])
    _, firsts, numbers, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    sums = at_vertices(numbers[:, None], normals[:, None])
    # Two unit vectors at this angle have a mean of length cos(angle / 2).
    is_bent = np.linalg.norm(sums, axis=1) / counts < np.cos(angle / 2) - ROUND_OFF
    return joints[firsts[is_bent]], _unit_or(sums[is_bent], normals[firsts[is_bent]])


def _is_corner(vertices: Floats, creases: Ints, openings: Floats, angle: float) -> Bools:
    """Where creases end, meet or bend, and the tips of cones, round which the facets' angles fall short of a turn."""
    count = len(openings)
    along = _unit(vertices[creases[:, 1]] - vertices[creases[:, 0]])
    degrees, pulls = np.bincount(creases.ravel(), minlength=count), np.zeros((count, 3))
    np.add.at(pulls, creases, along[:, None] * [[1], [-1]])
    is_bent = np.linalg.norm(pulls, axis=1) / 2 > np.sin(angle / 2) + ROUND_OFF
    is_tip = (openings > 0) & (openings < 2 * np.pi * np.cos(angle / 2) - ROUND_OFF)
    return np.where(degrees == 0, is_tip, (degrees != 2) | is_bent)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _unit_or(sums: Floats, one_side: Floats) -> Floats:
    """Where a boundary touches itself its normals may cancel, and one of them stands for all."""
    return _unit(np.where(np.linalg.norm(sums, axis=1, keepdims=True) > ROUND_OFF, sums, one_side))
