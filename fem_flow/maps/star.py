"""Fonseca and Parry's map from the ball onto a star-shaped domain, with no mesh.

They stretch each radius onto a ray and then correct the Jacobian by a Dacorogna–Moser map. The stretch is homogeneous,
so the correction only has to move directions, until every cone from the centre has the right volume. That is `Cone`.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linprog

from fem_flow.core.arrays import Floats, as_points, frozen
from fem_flow.core.errors import InputError, ShapeError
from fem_flow.geometry.bodies import Ball
from fem_flow.geometry.connected import connected_domain
from fem_flow.geometry.domain import Domain
from fem_flow.geometry.facets import facet_normals
from fem_flow.maps.base import Map
from fem_flow.maps.cone import Cone
from fem_flow.maps.storage import Arrays

LEAST_CLEARANCE = 1e-7  # from the centre to the plane of every facet, in inner units; the stretch is about its inverse


def star_map(domain: Domain, center: ArrayLike | None = None) -> StarMap:
    """The volume-preserving map from the ball onto a domain all of which can be seen from `center`.

    By default that is the centre of the largest ball in the domain's kernel, the set of all such points.
    """
    domain = connected_domain(domain)
    normals, offsets = _facet_planes(domain)
    if center is None:
        apex = _kernel_centre(normals, offsets)
    else:
        if len(given := as_points(center, domain.dim)) != 1 or not np.isfinite(given).all():
            raise InputError(f"center must be one point, of {domain.dim} finite coordinates.")
        apex = domain.frame.to_inner(given)[0]
    if not (offsets - normals @ apex).min() > LEAST_CLEARANCE:
        if center is None:
            raise ShapeError("The domain is not star-shaped: no ball in it sees all its boundary. Use elastic_map.")
        raise ShapeError(
            f"Some of the boundary is hidden from {given[0].tolist()}. Leave center out, to have one found."
        )
    g = StarMap(domain, apex)
    _ = g._cone  # built now, so that any failure comes from this call
    return g


def _facet_planes(domain: Domain) -> tuple[Floats, Floats]:
    """Unit normals n and offsets b, so that the kernel is n·x ≤ b."""
    vertices, facets = domain.boundary
    normals = facet_normals(vertices, facets)
    sizes = np.linalg.norm(normals, axis=1)
    normals = normals[sizes > 0] / sizes[sizes > 0, None]
    return normals, np.einsum("fa,fa->f", normals, vertices[facets[sizes > 0, 0]])


def _kernel_centre(normals: Floats, offsets: Floats) -> Floats:
    """Chebyshev's centre: maximise r with n·x + r ≤ b. If the kernel is empty, r comes out negative."""
    dim = normals.shape[1]
    constraints = np.column_stack([normals, np.ones(len(normals))])
    *centre, radius = linprog(-np.eye(dim + 1)[dim], constraints, offsets, bounds=(None, None)).x
    # In a long kernel the optimum is a segment or a face, and the solver stops at its end. Its middle stretches less.
    ends = [
        linprog(way, normals, offsets - 0.9999 * radius, bounds=(None, None)) for way in (*np.eye(dim), *-np.eye(dim))
    ]
    return np.mean([end.x for end in ends] if all(end.success for end in ends) else [centre], axis=0)


@dataclass(frozen=True, eq=False, repr=False)
class StarMap(Map):
    """Takes the ball's centre to `center`, and each radius linearly onto a ray."""

    kind = "star"
    one_to_one = True
    domain: Domain
    _apex: Floats

    def __repr__(self) -> str:
        return f"<StarMap in {self.dim}D about {self.center.tolist()}>"

    @cached_property
    def reference(self) -> Ball:  # type: ignore[override]
        return Ball.of_volume(self.domain.dim, self.domain.volume)

    @property
    def center(self) -> Floats:
        return frozen(self.domain.frame.to_user(self._apex[None])[0])

    @property
    def lipschitz(self) -> float:
        return self._cone.lipschitz

    @property
    def inverse_lipschitz(self) -> float:
        """A bound for the inverse, on lengths along paths within the domain."""
        return self._cone.inverse_lipschitz

    @property
    def seam(self) -> float:
        """The distance to a continuous map with the constant `lipschitz`, in the user's units."""
        return self._cone.seam * self.domain.frame.scale

    @cached_property
    def _cone(self) -> Any:
        vertices, facets = self.domain.boundary
        return Cone(vertices - self._apex, np.array(facets))

    def _forward(self, points: Floats) -> Floats:
        return self._cone.forward(points, self.reference.frame.slack) + self._apex

    def _inverse(self, points: Floats) -> Floats:
        return self._cone.inverse(points - self._apex, self.domain.frame.slack)

    def _jacobian(self, points: Floats) -> Floats:
        return self._cone.jacobian(points, self.reference.frame.slack)

    def _to_arrays(self) -> Arrays:
        return {"domain": self.domain.to_arrays(), "apex": self._apex}

    @classmethod
    def _from_arrays(cls, arrays: Arrays) -> Self:
        return cls(Domain.from_arrays(arrays["domain"]), arrays["apex"])
