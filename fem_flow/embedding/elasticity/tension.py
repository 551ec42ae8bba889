"""Energies on the surface of a tetrahedral mesh that draw it towards a sphere about the origin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from fem_flow.core.arrays import Floats, Ints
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
        self.to_vertices = summation(self.facets, pattern.size)
        areas = Shape(rest.points, self.facets).areas
        self.shares = (areas / areas.sum() + 1 / len(areas)) / 2


class Shape:
    """The geometry of the facets in one position."""

    def __init__(self, points: Floats, facets: Ints) -> None:
        self.corners = points.take(facets, axis=0)
        self.vector_areas = np.cross(*(self.corners[:, 1:] - self.corners[:, :1]).transpose(1, 0, 2)) / 2
        self.areas = np.linalg.norm(self.vector_areas, axis=1)
        self.normals = self.vector_areas / self.areas[:, None]
        centres = self.corners.mean(axis=1)
        self.distances = np.linalg.norm(centres, axis=1)
        self.rays = centres / self.distances[:, None]
        self.cosines = np.einsum("fa,fa->f", self.normals, self.rays)  # of the tilt: positive on a star-shaped body
        self.volume = float(self.areas @ (self.cosines * self.distances) / 3)
        self.roundness = float(self.areas.sum() / np.cbrt(self.volume) ** 2 / SPHERE_RATIO)

    @cached_property
    def gradients(self) -> Floats:
        """Of the barycentric coordinates, within each facet."""
        opposite = self.corners[:, [2, 0, 1]] - self.corners[:, [1, 2, 0]]
        return np.cross(self.normals[:, None], opposite) / (2 * self.areas[:, None, None])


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
        shape = Shape(points, self.skin.facets)
        cosines = shape.cosines
        if not (shape.volume > 0 and (not self.tilt or cosines.min() > 0)):
            return np.inf
        tilt = self.tilt and self.tilt * np.log(self.skin.shares @ cosines**-self.power)
        radial = self.radial * self.skin.shares @ (self._offsets(shape)[0] ** 2).mean(axis=1)
        return self.area * (shape.roundness - 1) + tilt + radial

    def derivatives(self, points: Floats) -> tuple[Floats, Floats]:
        """The gradient, and a positive Hessian. That keeps the parts that resist bending, which are the stiff ones."""
        shape, shares = Shape(points, self.skin.facets), self.skin.shares
        normals, slopes = shape.normals[:, None], shape.gradients
        pull = self.area * shape.roundness * shape.areas / shape.areas.sum()
        push = self.area * shape.roundness * 2 / (9 * shape.volume) * shape.vector_areas
        forces = pull[:, None, None] * slopes - push[:, None]
        across = pull[:, None, None] * (slopes @ slopes.transpose(0, 2, 1))
        if self.tilt:
            terms = shares * shape.cosines**-self.power
            first = -self.tilt * self.power * terms / (terms.sum() * shape.cosines)
            second = -first * (self.power + 1) / shape.cosines
            # A facet turns by −Σ (n·δxᵢ) ∇λᵢ when its corners move.
            leans = np.einsum("fia,fa->fi", slopes, shape.rays)
            drift = (shape.normals - shape.cosines[:, None] * shape.rays) / (3 * shape.distances[:, None])
            forces += first[:, None, None] * (drift[:, None] - leans[:, :, None] * normals)
            across += second[:, None, None] * leans[:, :, None] * leans[:, None]
            across -= (first * np.maximum(shape.cosines, 0.3))[:, None, None] * (slopes @ slopes.transpose(0, 2, 1))
        blocks = across[..., None, None] * (normals.transpose(0, 2, 1) * normals)[:, None, None]
        if self.radial:
            offsets, rays = self._offsets(shape)
            spring = (2 / 3 * self.radial * shares)[:, None, None]
            forces += spring * offsets[:, :, None] * rays
            blocks[:, range(3), range(3)] += spring[..., None] * rays[..., None] * rays[:, :, None]
        gradient = self.skin.to_vertices @ forces.reshape(-1, 3)
        return gradient, (self.skin.to_blocks @ blocks.reshape(-1, 9)).reshape(-1, 3, 3)

    def _offsets(self, shape: Shape) -> tuple[Floats, Floats]:
        radii = np.linalg.norm(shape.corners, axis=2)
        return radii - RADIUS, shape.corners / radii[:, :, None]


def summation(targets: Ints, size: int) -> sparse.csr_array:
    """The matrix that adds rows into these targets."""
    return sparse.csr_array((np.ones(targets.size), (targets.ravel(), np.arange(targets.size))), (size, targets.size))
