"""Bounds for the cone map of the ball. docs/theorem.md derives them.

Within a triangle, the map is x ↦ |x| M w(x/|x|): the weights w on the sphere, then a linear piece M. Equal-area weights
differ a little from one side of an edge to the other. Central projection gives weights that do not, and so a
continuous map nearby. The Lipschitz constant bounds the Jacobians of both.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.matrices import cofactors, determinants, spectral_norms
from fem_flow.maps.cone.spherical import SphericalTriangles, unit

BATCH = 1 << 13  # of pieces, so that their matrices stay in the cache


def chords(corners: Floats) -> Floats:
    """(triangles, 3): the length of the edge opposite each corner."""
    return np.linalg.norm(corners[:, [1, 2, 0]] - corners[:, [2, 0, 1]], axis=2)


def gaps(corners: Floats, lengths: Floats | None = None) -> Floats:
    """How far apart the two kinds of weights can put a point, if BC, CA and AB are laid out at these `lengths`."""
    edges = chords(corners)
    lengths = edges if lengths is None else lengths
    # Equal-area weights are shares of a density that varies by this log ratio, and flat ones shares of a constant.
    with np.errstate(divide="ignore"):  # from a chord of √3, a triangle may span a hemisphere, and there is no bound
        spread = -1.5 * np.log1p(-np.minimum(edges.max(axis=1) ** 2 / 3, 1))
    return spread * (lengths[:, 0] / 4 + lengths[:, 1:].max(axis=1) / 27**0.5)


class StretchBound:
    def __init__(self, sphere: SphericalTriangles) -> None:
        corners = self._corners = sphere.corners
        a, b, c = corners.transpose(1, 0, 2)
        edges = chords(corners)
        # Lambert's projection about A takes B and C to these columns, and BC to a slightly bent line.
        east = unit(np.cross(np.cross(a, b - a), a))
        plane = np.stack([east, np.cross(a, east)], axis=1)
        lambert = unit((corners[:, 1:] - a[:, None]) @ plane.transpose(0, 2, 1)) * edges[:, :0:-1, None]
        self._flatten = np.asarray(np.linalg.inv(lambert.swapaxes(1, 2)), np.float64)
        height = determinants(corners) / np.linalg.norm(np.cross(b, c - b), axis=1)
        bend = 3 * (sphere.areas / height) ** 2
        self._bent = spectral_norms(self._flatten) * bend / (1 - bend)
        self._squares = edges.max(axis=1) ** 2
        self._unproject = cofactors(corners) / determinants(corners)[:, None, None]

    def __call__(self, triangles: Ints, pieces: Floats) -> Floats:
        """For linear pieces (n, 3, 3), from weights to space, each in one of these triangles."""
        sides = pieces[:, :, 1:] - pieces[:, :, :1]
        tangential, squares = sides @ self._flatten[triangles], self._squares[triangles]
        linear, normals = pieces @ self._unproject[triangles], self._unproject[triangles].sum(axis=1)
        equal_area, central = np.zeros((2, len(triangles)))
        for corner in range(3):  # both norms are convex in the weights
            radial, ray = pieces[:, :, corner, None], self._corners[triangles, corner]
            equal_area = np.maximum(equal_area, spectral_norms(np.concatenate([radial, tangential], axis=2)))
            central = np.maximum(central, spectral_norms(linear + radial * (ray - normals)[:, None]))
        equal_area += np.linalg.norm(sides, axis=(1, 2)) * self._bent[triangles]
        return np.maximum(equal_area / np.sqrt(1 - squares / 4), central + spectral_norms(linear) * 2 * squares / 3)


@dataclass(frozen=True, eq=False)
class ConePieces:
    """Piece n takes weights in `triangles[n]`, by `matrices[n]`, into the cone over `corners[facets[n]]`."""

    bound: StretchBound
    triangles: Ints
    matrices: Floats
    facets: Ints
    corners: Floats

    @cached_property
    def stretches(self) -> Floats:
        batches = (slice(first, first + BATCH) for first in range(0, len(self.triangles), BATCH))
        return np.concatenate([self.bound(self.triangles[rows], self.matrices[rows]) for rows in batches])

    def stretches_before(self, linear: Floats, rows: Ints) -> Floats:
        """Of these pieces, each followed by its own linear map."""
        return self.bound(self.triangles[rows], linear @ self.matrices[rows])
