"""Energies that open a hollow or coiled solid out, before it is rounded.

Surface tension alone would close a cup's mouth and wind a spring tighter, and then crush the cells on the inside.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from fem_flow.core.arrays import Floats, Ints
from fem_flow.embedding.elasticity.energy import Elasticity
from fem_flow.embedding.elasticity.tension import summation
from fem_flow.fem.assembly import Pattern
from fem_flow.geometry.boundary.surfaces import twin_pairs
from fem_flow.geometry.mesh.mesh import Mesh


@dataclass(frozen=True, eq=False)
class Spreading:
    """−`strength` × the log of the moment of inertia, which pulls a coil straight."""

    shares: Floats
    strength: float

    @classmethod
    def added_to(cls, energy: Elasticity, strength: float) -> Elasticity:
        return replace(energy, tension=cls(energy.rest.vertex_volumes / energy.rest.volume, strength))

    def value(self, points: Floats) -> float:
        return float(-self.strength * np.log(self._inertia(points)[1]))

    def derivatives(self, points: Floats) -> tuple[Floats, float]:
        """The gradient. The Hessian is mostly negative, and is dropped."""
        offsets, inertia = self._inertia(points)
        return -2 * self.strength / inertia * self.shares[:, None] * offsets, 0.0

    def _inertia(self, points: Floats) -> tuple[Floats, float]:
        offsets = points - self.shares @ points
        return offsets, float(self.shares @ (offsets**2).sum(axis=1))


@dataclass(frozen=True, eq=False)
class Flattening:
    """Σ weight × θ², over the surface's edges that are bent inwards by an angle θ, which lays a cup flat.

    A row of `hinges` has the two ends of an edge, then the far corners of the facets to its left and right.
    """

    hinges: Ints
    weights: Floats
    to_vertices: sparse.csr_array
    to_blocks: sparse.csr_array

    @classmethod
    def added_to(cls, energy: Elasticity, strength: float) -> Elasticity:
        rest: Mesh = energy.rest
        facets = rest.topology.boundary
        (left, right), (at_left, at_right) = np.divmod(twin_pairs(facets).T, 3)
        ours = facets[left[:, None], (at_left[:, None] + np.arange(3)) % 3]
        hinges = np.column_stack([ours, facets[right, (at_right + 2) % 3]])
        pattern = Pattern(np.concatenate([rest.cells, hinges]))  # a hinge couples vertices that share no cell
        edges, *normals = _edges_and_normals(rest.points, hinges)
        # With these weights the sum scales as an integral of squared curvature does.
        weights = strength * (edges**2).sum(axis=1) / np.linalg.norm(normals, axis=2).sum(axis=0)
        to_blocks = summation(pattern.slots[len(rest.cells) :], len(pattern.columns))
        return replace(
            energy, pattern=pattern, tension=cls(hinges, weights, summation(hinges, pattern.size), to_blocks)
        )

    def value(self, points: Floats) -> float:
        return float(self.weights @ self._angles(points) ** 2)

    def derivatives(self, points: Floats) -> tuple[Floats, Floats]:
        """The gradient, and the Gauss–Newton part of the Hessian."""
        angles, slopes = self._angles(points), self._slopes(points)
        stiffness = 2 * self.weights * (angles < 0)
        forces = (stiffness * angles)[:, None, None] * slopes
        blocks = np.einsum("h,hia,hjb->hijab", stiffness, slopes, slopes)
        return self.to_vertices @ forces.reshape(-1, 3), (self.to_blocks @ blocks.reshape(-1, 9)).reshape(-1, 3, 3)

    def _angles(self, points: Floats) -> Floats:
        """Negative where the surface is concave, and 0 elsewhere."""
        edges, left, right = _edges_and_normals(points, self.hinges)
        sines = (np.cross(left, right) * edges).sum(axis=1) / np.linalg.norm(edges, axis=1)
        return np.minimum(np.arctan2(sines, (left * right).sum(axis=1)), 0)

    def _slopes(self, points: Floats) -> Floats:
        """(hinges, 4, 3): the gradient of each signed angle."""
        edges, *normals = _edges_and_normals(points, self.hinges)
        squares, slopes = (edges**2).sum(axis=1, keepdims=True), np.zeros((len(edges), 4, 3))
        for corner, normal in enumerate(normals, start=2):
            slopes[:, corner] = -normal * np.sqrt(squares) / (normal**2).sum(axis=1, keepdims=True)
            spokes = points[self.hinges[:, corner]] - points[self.hinges[:, 0]]
            along = (spokes * edges).sum(axis=1, keepdims=True) / squares
            slopes[:, 0] -= (1 - along) * slopes[:, corner]
            slopes[:, 1] -= along * slopes[:, corner]
        return slopes


def _edges_and_normals(points: Floats, hinges: Ints) -> tuple[Floats, Floats, Floats]:
    """The normals of the left and right facets are twice as long as their areas."""
    edges, left, right = points[hinges[:, 1:].T] - points[hinges[:, 0]]
    return edges, np.cross(edges, left), np.cross(right, edges)
