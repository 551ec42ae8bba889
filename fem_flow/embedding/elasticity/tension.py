"""Energies on the surface of a tetrahedral mesh that draw it towards a sphere about the origin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.matrices import cross
from fem_flow.fem.assembly import Pattern
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import FACE_CORNERS

SPHERE_RATIO = (36 * np.pi) ** (1 / 3)  # area / volume^(2/3)
RADIUS = (3 / (4 * np.pi)) ** (1 / 3)  # of the sphere of unit volume


class BoundaryFacets:
    """The boundary facets of a mesh, and where their matrices go in its pattern."""

    def __init__(self, rest: Mesh, pattern: Pattern) -> None:
        self.facets = rest.topology.boundary
        cells, faces = np.divmod(np.flatnonzero(rest.topology.twins < 0), 4)
        corners = FACE_CORNERS[3][faces]
        self.to_blocks = summation(
            pattern.slots[cells[:, None, None], corners[:, :, None], corners[:, None, :]], len(pattern.columns)
        )
        self.vertex_count = pattern.size
        areas = Shape(rest.points, self.facets).areas
        self.shares = (areas / areas.sum() + 1 / len(areas)) / 2


class Shape:
    """The geometry of the facets in one position. Arrays are (axis, corner, facet), since long rows are fast."""

    def __init__(self, points: Floats, facets: Ints) -> None:
        self.corners = corners = points.T.copy().take(facets.T, axis=1)
        doubled = cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        self.areas = _lengths(doubled) / 2
        self.normals = doubled / (2 * self.areas)
        centres = corners.mean(axis=1)
        self.distances = _lengths(centres)
        self.rays = centres / self.distances
        self.cosines = np.einsum("af,af->f", self.normals, self.rays)  # of the tilt: positive on a star-shaped body
        self.volume = float(self.areas @ (self.cosines * self.distances) / 3)
        self.roundness = float(self.areas.sum() / np.cbrt(self.volume) ** 2 / SPHERE_RATIO)

    @cached_property
    def gradients(self) -> Floats:
        """Of the barycentric coordinates, within each facet."""
        opposite = self.corners[:, [2, 0, 1]] - self.corners[:, [1, 2, 0]]
        return cross((self.normals / (2 * self.areas))[:, None], opposite)

    @cached_property
    def leans(self) -> Floats:
        """Those gradients along the facet's ray."""
        return np.einsum("aif,af->if", self.gradients, self.rays)

    @cached_property
    def offsets(self) -> Floats:
        """Of the corners from the sphere."""
        return _lengths(self.corners) - RADIUS

    @property
    def corner_rays(self) -> Floats:
        return self.corners / (self.offsets + RADIUS)


def _lengths(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("a...,a...->...", vectors, vectors))


@dataclass(frozen=True, eq=False)
class Tension:
    """A sum of three terms, each of which is least on a sphere.

    - `area` × the isoperimetric ratio, over that of a sphere, which pulls limbs in.
    - `tilt` × the log mean of (1/cos θ)^`power`, with θ between a facet's normal and its ray. This barrier
      keeps the body star-shaped.
    - `radial` × the mean square of the vertices' distance from the sphere of unit volume.
    """

    skin: BoundaryFacets
    area: float = 0.0
    tilt: float = 0.0
    radial: float = 0.0
    power: float = 1.0

    def value(self, points: Floats) -> float:
        return self.of(Shape(points, self.skin.facets))

    def of(self, shape: Shape) -> float:
        if not (shape.volume > 0 and (not self.tilt or shape.cosines.min() > 0)):
            return np.inf
        tilt = self.tilt and self.tilt * np.log(self.skin.shares @ shape.cosines**-self.power)
        radial = self.radial and self.radial * self.skin.shares @ (shape.offsets**2).mean(axis=0)
        return float(self.area * (shape.roundness - 1) + tilt + radial)

    def gradient(self, shape: Shape) -> Floats:
        forces = np.zeros_like(shape.corners)
        if self.area:
            push = self.area * shape.roundness * 2 / (9 * shape.volume) * shape.areas
            forces += self._pulls(shape) * shape.gradients - push * shape.normals[:, None]
        if self.tilt:  # a facet turns by −Σ (n·δxᵢ) ∇λᵢ when its corners move
            drift = (shape.normals - shape.cosines * shape.rays) / (3 * shape.distances)
            forces += self._torques(shape) * (drift[:, None] - shape.leans * shape.normals[:, None])
        if self.radial:
            forces += self._springs * shape.offsets * shape.corner_rays
        corners = self.skin.facets.T.ravel()
        return np.column_stack([np.bincount(corners, along.ravel(), self.skin.vertex_count) for along in forces])

    def derivatives(self, points: Floats) -> tuple[Floats, Floats]:
        """The gradient, and a positive Hessian. That keeps the parts that resist bending, which are the stiff ones."""
        shape = Shape(points, self.skin.facets)
        torques = self._torques(shape) if self.tilt else 0.0
        slopes = np.einsum("aif,ajf->ijf", shape.gradients, shape.gradients)
        across = (self._pulls(shape) - torques * np.maximum(shape.cosines, 0.3)) * slopes
        if self.tilt:
            across -= torques * (self.power + 1) / shape.cosines * shape.leans * shape.leans[:, None]
        blocks = np.einsum("ijf,abf->fijab", across, shape.normals * shape.normals[:, None], order="C")
        if self.radial:
            rays = shape.corner_rays
            blocks[:, range(3), range(3)] += np.einsum("aif,bif->fiab", self._springs * rays, rays)
        return self.gradient(shape), (self.skin.to_blocks @ blocks.reshape(-1, 9)).reshape(-1, 3, 3)

    def _pulls(self, shape: Shape) -> Floats:
        return self.area * shape.roundness * shape.areas / shape.areas.sum()

    def _torques(self, shape: Shape) -> Floats:
        """The derivative of the second term by each facet's cosine."""
        terms = self.skin.shares * shape.cosines**-self.power
        return -self.tilt * self.power * terms / (terms.sum() * shape.cosines)

    @property
    def _springs(self) -> Floats:
        return 2 / 3 * self.radial * self.skin.shares


def summation(targets: Ints, size: int) -> sparse.csr_array:
    """The matrix that adds rows into these targets."""
    return sparse.csr_array((np.ones(targets.size), (targets.ravel(), np.arange(targets.size))), (size, targets.size))
