"""The volume-preserving map from a ball onto a polyhedron that is star-shaped about the origin.

Each facet has a triangle on the sphere. A direction gets equal-area weights in its triangle; a shift on the surface
evens out solid angle against the volume of each facet's cone; and the radius goes linearly onto the facet's ray.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fem_flow.core.arrays import Arrays, Floats, Ints
from fem_flow.core.jit.compiled import axes, kernel
from fem_flow.core.matrices import determinants
from fem_flow.geometry.mesh.barycentric import interpolate, products
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology
from fem_flow.maps.cone.bounds import ConePieces, StretchBound, chords, gaps
from fem_flow.maps.cone.spherical import RayLocator, SphericalTriangles, polar
from fem_flow.maps.shift.shift import Shift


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
        weights = self._sphere.weights(triangles, directions)[0]
        self._shift.carry(triangles, weights)
        return interpolate(self._surface, triangles, weights) * np.minimum(radii / self.radius, 1)[:, None]

    def jacobian(self, points: Floats, slack: float = 1e-12) -> Floats:
        radii, directions = polar(points, self.radius + slack)
        triangles = self._from_sphere(directions)
        weights, tangents = self._sphere.weights(triangles, directions, differentiate=True)
        self._shift.carry(triangles, weights, tangents=tangents)
        jacobians = products(axes(3), axes(3), self._place, triangles, tangents)
        jacobians[np.isnan(radii)] = np.nan
        return jacobians

    def inverse(self, points: Floats, slack: float = 1e-12) -> Floats:
        lengths, rays = polar(points, np.finfo(float).max)
        facets = self._from_surface(rays)
        weights, shares = _on_facets(self._unplace, facets, rays, lengths, slack)
        self._shift.carry(facets, weights, backward=True)
        return self._sphere.points(facets, weights, self.radius * shares)

    def to_arrays(self) -> Arrays:
        return {**self._arrays, "fluxes": self._shift.fluxes, "gates": self._shift.gates}

    @cached_property
    def _from_sphere(self) -> RayLocator:
        return RayLocator(self._sphere.corners)

    @cached_property
    def _from_surface(self) -> RayLocator:
        return RayLocator(self._corners)

    @cached_property
    def _place(self) -> Floats:
        return np.ascontiguousarray(self._corners.swapaxes(1, 2) / self.radius)

    @cached_property
    def _unplace(self) -> Floats:
        return np.linalg.inv(self._corners.swapaxes(1, 2)).astype(float, copy=False)


@kernel
def _on_facets(unplace: Floats, facets: Ints, rays: Floats, lengths: Floats, slack: float) -> tuple[Floats, Floats]:
    """Where each ray meets its facet, and the share of the way there that it goes: NaN if over `slack` beyond."""
    weights, shares = np.empty_like(rays), np.empty_like(lengths)
    for n in range(len(facets)):
        f, total, steepness = np.uint32(facets[n]), 0.0, 0.0
        for i in range(3):
            weight = unplace[f, i, 0] * rays[n, 0] + unplace[f, i, 1] * rays[n, 1] + unplace[f, i, 2] * rays[n, 2]
            weights[n, i] = max(weight, 0.0)
            total += weights[n, i]
            steepness += (unplace[f, 0, i] + unplace[f, 1, i] + unplace[f, 2, i]) ** 2
        for i in range(3):
            weights[n, i] /= total
        shares[n] = min(lengths[n] * total, 1.0) if lengths[n] * total - 1 <= slack * np.sqrt(steepness) else np.nan
    return weights, shares
