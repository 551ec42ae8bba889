"""Fonseca and Parry's map from the ball onto a star-shaped domain, with no mesh.

They stretch each radius onto a ray and then correct the Jacobian by a Dacorogna–Moser map. The stretch is homogeneous,
so the correction only has to move directions, until every cone from the centre has the right volume. That is a `Cone`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linprog

from fem_flow.core.arrays import Arrays, Floats, as_points, frozen
from fem_flow.core.errors import InputError, ShapeError
from fem_flow.geometry.bodies.convex import Ball
from fem_flow.geometry.bodies.halfspaces import chebyshev_centre
from fem_flow.geometry.domain.domain import Domain, connected_domain
from fem_flow.geometry.mesh.facets import facet_normals
from fem_flow.maps.base import Map
from fem_flow.maps.cone.radial import Cone, cone_from_arrays, cone_onto

LEAST_CLEARANCE = 1e-7  # from the centre to the plane of every facet, in inner units; the stretch is about its inverse


def star_map(domain: Domain, center: ArrayLike | None = None) -> StarMap:
    """Fonseca and Parry's volume-preserving map from the ball onto a star-shaped domain.

    Args:
        domain: A Domain all of which can be seen from some point.
        center: Such a point. By default it is the centre of the largest ball of such points.
    """
    domain = connected_domain(domain)
    normals, offsets = _facet_planes(domain)
    if center is None:
        apex = _kernel_centre(normals, offsets)
    else:
        if len(given := as_points(center, domain.dim)) != 1 or not np.isfinite(given).all():
            raise InputError(f"center must be one point, of {domain.dim} finite coordinates.")
        apex = domain.inner_frame.to_inner(given)[0]
    if not (offsets - normals @ apex).min() > LEAST_CLEARANCE:
        if center is None:
            raise ShapeError("The domain is not star-shaped: no ball in it sees all its boundary. Use elastic_map.")
        raise ShapeError(
            f"Some of the boundary is hidden from {given[0].tolist()}. Leave center out, to have one found."
        )
    vertices, facets = domain.inner_boundary
    return StarMap(domain, apex, cone_onto(vertices - apex, np.array(facets)))


def _facet_planes(domain: Domain) -> tuple[Floats, Floats]:
    """Unit normals n and offsets b, so that the kernel is n·x ≤ b."""
    vertices, facets = domain.inner_boundary
    normals = facet_normals(vertices, facets)
    sizes = np.linalg.norm(normals, axis=1)
    normals = normals[sizes > 0] / sizes[sizes > 0, None]
    return normals, np.einsum("fa,fa->f", normals, vertices[facets[sizes > 0, 0]])


def _kernel_centre(normals: Floats, offsets: Floats) -> Floats:
    """The centre of a largest ball in the kernel."""
    dim = normals.shape[1]
    centre, radius = chebyshev_centre(normals, offsets)
    inset = offsets - 0.9999 * radius
    # In a long kernel the optimum is a segment or a face, and the solver stops at its end. Its middle stretches less.
    for axis in range(dim if radius > LEAST_CLEARANCE else 0):
        bounds = [(x, x) if k < axis else (None, None) for k, x in enumerate(centre)]
        ends = [linprog(sign * np.eye(dim)[axis], normals, inset, bounds=bounds) for sign in (1, -1)]
        if all(end.success for end in ends):
            centre = (ends[0].x + ends[1].x) / 2
    return centre


@dataclass(frozen=True, eq=False, repr=False)
class StarMap(Map):
    """What `star_map` gives. It takes each radius of the ball linearly onto a ray.

    Attributes:
        center: The point to which the ball's centre goes.
    """

    kind = "star"
    route = "cone map"
    one_to_one = True
    domain: Domain
    _apex: Floats
    _cone: Cone

    def __repr__(self) -> str:
        return f"<StarMap in {self.dim}D about {self.center.tolist()}: {self.route}>"

    @cached_property
    def reference(self) -> Ball:
        return Ball.of_volume(self.domain.dim, self.domain.volume)

    @property
    def center(self) -> Floats:
        return frozen(self.domain.inner_frame.to_user(self._apex[None])[0])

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
        return self._cone.seam * self.domain.inner_frame.scale

    def _forward(self, points: Floats) -> Floats:
        return self._cone.forward(points, self.reference.inner_frame.slack) + self._apex

    def _inverse(self, points: Floats) -> Floats:
        return self._cone.inverse(points - self._apex, self.domain.inner_frame.slack)

    def _jacobian(self, points: Floats) -> Floats:
        return self._cone.jacobian(points, self.reference.inner_frame.slack)

    def _to_arrays(self) -> Arrays:
        return {"domain": self.domain.to_arrays(), "apex": self._apex, "cone": self._cone.to_arrays()}

    @classmethod
    def _from_arrays(cls, arrays: Arrays) -> Self:
        return cls(Domain.from_arrays(arrays["domain"]), arrays["apex"], cone_from_arrays(arrays["cone"]))
