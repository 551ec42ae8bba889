"""The volume-preserving map from a ball onto a polyhedron that is star-shaped about the origin.

Each facet has a triangle on the sphere. A direction gets equal-area weights in its triangle; a shift on the surface
evens out solid angle against the volume of each facet's cone; and the radius goes linearly onto the facet's ray.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fem_flow.core.arrays import Arrays, Floats, Ints
from fem_flow.core.matrices import determinants
from fem_flow.geometry.mesh.barycentric import interpolate
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology
from fem_flow.maps.cone.bounds import ConePieces, StretchBound, chords, gaps
from fem_flow.maps.cone.spherical import RayLocator, SphericalTriangles, polar, unit
from fem_flow.maps.shift.shift import Shift

STEP = 1e-30  # for derivatives by a complex step, which has no cancellation


class BallCone:
    def __init__(self, vertices: Floats, facets: Ints, directions: Floats, fluxes: Floats, gates: Floats) -> None:
        self._arrays = {"vertices": vertices, "facets": facets, "directions": directions}
        self._surface = Mesh(vertices, Topology(facets))
        self._corners = vertices[facets]
        self._sphere = SphericalTriangles(directions, self._surface.topology)
        self.radius = float(np.cbrt(determinants(self._corners).sum() / (8 * np.pi)))
        self._shift = Shift(self._surface.topology, self._sphere.areas, fluxes, gates)

    @cached_property
    def lipschitz(self) -> float:
        return float(self.pieces().stretches.max())

    @property
    def inverse_lipschitz(self) -> float:
        return self.lipschitz**2  # as det J = 1

    @cached_property
    def seam(self) -> float:
        lengths = np.zeros(self._corners.shape[:2])
        for triangles, _, pieces in self._batches():
            lengths[triangles] = np.maximum(lengths[triangles], chords(pieces.swapaxes(1, 2)))
        return float(gaps(self._sphere.corners, lengths).max())

    def pieces(self) -> ConePieces:
        triangles, facets, matrices = map(np.concatenate, zip(*self._batches(), strict=True))
        return ConePieces(StretchBound(self._sphere), triangles, matrices / self.radius, facets, self._corners)

    def _batches(self) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Triangles, facets, and the matrices of linear pieces that take weights in the one to points of the other."""
        for starts, ends, moved in self._shift.pieces(np.tile(np.eye(3), (len(self._corners), 1, 1))):
            yield starts, ends, self._corners[ends].swapaxes(1, 2) @ moved

    def forward(self, points: Floats, slack: float = 1e-12) -> Floats:
        """NaN for a point more than `slack` outside."""
        radii, directions = polar(points, self.radius + slack)
        triangles = self._from_sphere(directions)
        weights = self._sphere.weights(triangles, directions)
        self._shift.carry(triangles, weights)
        return interpolate(self._surface, triangles, weights) * np.minimum(radii / self.radius, 1)[:, None]

    def jacobian(self, points: Floats, slack: float = 1e-12) -> Floats:
        radii, directions = polar(points, self.radius + slack)
        triangles = self._from_sphere(directions)
        # The weights have no derivative at corner A itself, so take it just inside.
        directions = unit(directions + 1e-12 * self._sphere.corners[triangles].sum(axis=1))
        weights = self._sphere.weights(triangles, directions)
        turns = np.eye(3)[:, None] - directions.T[:, :, None] * directions
        tangents = np.stack([self._sphere.weights(triangles, directions + 1j * STEP * turn).imag for turn in turns], 2)
        tangents = tangents / STEP + weights[:, :, None] * directions[:, None]
        self._shift.carry(triangles, weights, tangents=tangents)
        return self._corners[triangles].swapaxes(1, 2) @ tangents / (self.radius + 0 * radii[:, None, None])

    def inverse(self, points: Floats, slack: float = 1e-12) -> Floats:
        lengths, rays = polar(points, np.finfo(float).max)
        facets = self._from_surface(rays)
        weights = np.maximum(np.einsum("nia,na->ni", self._unplace[facets], rays), 0)
        totals = weights.sum(axis=1)
        weights /= totals[:, None]
        self._shift.carry(facets, weights, backward=True)
        beyond = (lengths * totals - 1) / np.linalg.norm(self._unplace[facets].sum(axis=1), axis=1)
        radii = np.where(beyond <= slack, np.minimum(lengths * totals, 1) * self.radius, np.nan)
        return self._sphere.directions(facets, weights) * radii[:, None]

    def to_arrays(self) -> Arrays:
        return {**self._arrays, "fluxes": self._shift.fluxes, "gates": self._shift.gates}

    @cached_property
    def _from_sphere(self) -> RayLocator:
        return RayLocator(self._sphere.corners)

    @cached_property
    def _from_surface(self) -> RayLocator:
        return RayLocator(self._corners)

    @cached_property
    def _unplace(self) -> Floats:
        return np.linalg.inv(self._corners.swapaxes(1, 2)).astype(float, copy=False)
