"""Maps that take points from mesh to mesh, in barycentric coordinates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from fem_flow.core.arrays import Arrays, Floats, Ints
from fem_flow.core.errors import InputError
from fem_flow.geometry.bodies.convex import Ball, Box
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.mesh.barycentric import interpolate, interpolate_tangents, weight_tangents
from fem_flow.geometry.mesh.locate import MAX_SLACK
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.maps.base import Map
from fem_flow.maps.cone.radial import Cone, cone_from_arrays, cone_onto
from fem_flow.maps.verify import ROUND_OFF, verified

NO_JACOBIANS = np.empty(0)
UNRECORDED = "not recorded in its file"
BODIES: dict[str, Any] = {"ball": Ball, "box": Box, "domain": Domain}


class Leg(Protocol):
    """A volume-preserving map between two positions of one mesh."""

    @property
    def source(self) -> Mesh: ...

    @property
    def target(self) -> Mesh: ...

    def carry(self, cells: Ints, weights: Floats, backward: bool = False, tangents: Floats | None = None) -> None: ...


def through_legs(
    legs: Sequence[Leg], cells: Ints, weights: Floats, backward: bool = False, jacobians: Floats = NO_JACOBIANS
) -> tuple[Floats, Floats]:
    """Where points go that are located in the first mesh, and the legs' Jacobians times any that are given.

    `cells` and `weights` end as those in the last mesh.
    """
    points = None
    for leg in reversed(legs) if backward else legs:
        start, end = (leg.target, leg.source) if backward else (leg.source, leg.target)
        if points is not None:
            cells[:], weights[:] = start.locator(points, MAX_SLACK)
        tangents = None if jacobians is NO_JACOBIANS else weight_tangents(start, cells, jacobians)
        leg.carry(cells, weights, backward, tangents)
        points = interpolate(end, cells, weights)
        if tangents is not None:
            jacobians = interpolate_tangents(end, cells, tangents)
    assert points is not None
    return points, jacobians


@dataclass(frozen=True, eq=False, repr=False)
class ChainMap(Map):
    """Legs one after another, in the inner coordinates of `frame`.

    A Ball reaches the first mesh, which is inscribed in a sphere, by a cone map. Any other reference is that mesh.
    """

    leg_type: ClassVar[Any]
    allowed_error: ClassVar[float] = ROUND_OFF
    reference: Ball | Box | Domain
    domain: Domain
    inner_frame: Frame
    legs: tuple[Any, ...]
    cone: Cone | None
    route: str

    @classmethod
    def of(
        cls,
        reference: Ball | Box | Domain,
        domain: Domain,
        frame: Frame,
        legs: Sequence,
        route: str,
        stretch: float = 1,
    ) -> Self:
        """`stretch` is the legs' Lipschitz constant, if they have one: a seam of the cone map grows by it."""
        cone, first = None, legs[0].source
        if isinstance(reference, Ball):
            rim, facets = np.unique(first.topology.boundary, return_inverse=True)
            cone = cone_onto(first.points[rim], facets, stretch)
        return verified(
            cls(reference, domain, frame, tuple(legs), cone, route), cls.allowed_error, len(legs[-1].target.cells)
        )

    def __repr__(self) -> str:
        name, cells = type(self.reference).__name__, len(self.inner_mesh.cells)
        return f"<{type(self).__name__} from a {name} in {self.dim}D, on {cells:,} cells: {self.route}>"

    @property
    def mesh(self) -> Mesh:
        """The domain's mesh, in the user's coordinates, cut open along any slits."""
        return self.inner_frame.user_mesh(self.inner_mesh)

    @property
    def inner_mesh(self) -> Mesh:
        return self.legs[-1].target

    @property
    def inner_reference_mesh(self) -> Mesh:
        return self.legs[0].source

    @cached_property
    def one_to_one(self) -> bool:
        """False if two points of the reference meet on a slit, or where the boundary touches itself."""
        rim = self.inner_mesh.points[self.inner_mesh.topology.boundary_vertices]
        return len(set(map(tuple, rim.tolist()))) == len(rim)

    @property
    def _outgrows_cache(self) -> bool:
        return len(self.inner_mesh.cells) > 6_000

    @cached_property
    def reference_frame(self) -> Frame:
        """That of `inner_reference_mesh`."""
        return (
            self.inner_frame if isinstance(self.reference, Domain) else Frame.centred(self.dim, self.inner_frame.scale)
        )

    @property
    def _frames(self) -> tuple[Frame, Frame]:
        return self.reference_frame, self.inner_frame

    def _forward(self, points: Floats) -> Floats:
        slack = self._frames[0].slack
        points = self.cone.forward(points, slack) if self.cone else points
        return through_legs(self.legs, *self.inner_reference_mesh.locator(points, slack))[0]

    def _inverse(self, points: Floats) -> Floats:
        points = through_legs(self.legs, *self.inner_mesh.locator(points, self._frames[1].slack), backward=True)[0]
        return self.cone.inverse(points, MAX_SLACK) if self.cone else points

    def _jacobian(self, points: Floats) -> Floats:
        slack, jacobians = self._frames[0].slack, np.eye(self.dim)
        if self.cone:
            points, jacobians = self.cone.forward(points, slack), self.cone.jacobian(points, slack)
        return through_legs(self.legs, *self.inner_reference_mesh.locator(points, slack), jacobians=jacobians)[1]

    def _to_arrays(self) -> Arrays:
        body = next(name for name, kind in BODIES.items() if isinstance(self.reference, kind))
        return {
            "reference": {body: self.reference.to_arrays()},
            "domain": self.domain.to_arrays(),
            "frame": self.inner_frame.to_arrays(),
            "route": np.array(self.route),
            "cone": self.cone.to_arrays() if self.cone else {},
            "legs": {str(number): leg.to_arrays() for number, leg in enumerate(self.legs)},
        }

    @classmethod
    def _from_arrays(cls, arrays: Arrays) -> Self:
        ((body, reference),) = arrays["reference"].items()
        legs = tuple(cls.leg_type.from_arrays(arrays["legs"][str(number)]) for number in range(len(arrays["legs"])))
        domain, frame = Domain.from_arrays(arrays["domain"]), Frame.from_arrays(arrays["frame"])
        cone = cone_from_arrays(arrays["cone"]) if body == "ball" else None
        return cls(BODIES[body].from_arrays(reference), domain, frame, legs, cone, str(arrays.get("route", UNRECORDED)))


def require_mesh(g: object) -> None:
    if not isinstance(g, ChainMap):
        raise InputError(
            f"This needs a map on a mesh, such as an elastic or a potential map, not a {type(g).__name__}."
        )
