"""What a walk samples: the body that it moves in, how that looks to the user, and any filter on its moves."""

from __future__ import annotations

from typing import Any

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError
from fem_flow.geometry.bodies.convex import Ball, Box, Polytope, Torus
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.bodies.protocol import Bounded, is_geographic
from fem_flow.geometry.domain.domain import Domain
from fem_flow.maps.base import Map
from fem_flow.walks.engine.callbacks import PointFunction, TargetTerm, log_target
from fem_flow.walks.engine.enclosures import Convex, Enclosure, Faceted


class Space:
    """The walk moves in the inner coordinates of `body`, which is the map's reference if it goes through one."""

    frame: Frame
    enclosure: Enclosure

    def __init__(self, body: Any, log_density: PointFunction | None, through: Map | None, start: Floats | None) -> None:
        self.through = through
        self.body = body = body if through is None else _reference(body, through)
        self.terms: list[TargetTerm] = []
        self.has_density = log_density is not None
        self.is_domain = isinstance(body, Domain)
        self.is_bounded = True
        if self.is_domain:
            self.frame, self.enclosure = body.inner_frame, Faceted.of_region(body.inner_region)
        elif isinstance(body, Ball):
            self.frame = body.inner_frame
            self.enclosure = Convex.everywhere(body.dim)._replace(radius=body.radius / body.inner_frame.scale)
        elif isinstance(body, Polytope):
            self.frame, self.enclosure = body.inner_frame, Convex.of_faces(*body.faces)
        elif isinstance(body, Bounded):
            box = Box(*np.reshape(body.bounds, (2, body.dim)))
            lower, upper = box.inner_frame.to_inner(box.bounds)
            self.frame = box.inner_frame
            is_box = isinstance(body, Box | Torus)
            self.enclosure = Convex.everywhere(box.dim)._replace(has_box=is_box, lower=lower, upper=upper)
            if not is_box:
                self._take_membership(body.contains)
        elif callable(body) and not isinstance(body, Map):
            if start is None:
                raise InputError("A body that is only a membership function needs start=, a point inside it.")
            self.frame, self.enclosure = Frame.centred(start.shape[-1]), Convex.everywhere(start.shape[-1])
            self.is_bounded = False
            self._take_membership(body)
        elif isinstance(body, Map):
            raise InputError("A map is not a body. To walk through the map g, pass g.domain and through=g.")
        else:
            raise InputError(
                f"Cannot walk in a {type(body).__name__}. Pass a Domain, Ball, Box or Polytope, an object with dim, "
                "contains and bounds, or a membership function."
            )
        if log_density is not None:
            self.terms.append(TargetTerm(log_density, is_membership=False))

    def _take_membership(self, contains: PointFunction) -> None:
        if self.through is not None:
            raise InputError("through= needs a map whose reference is a Ball, Box, Polytope or Domain.")
        self.terms.append(TargetTerm(contains, is_membership=True))

    @property
    def dim(self) -> int:
        return self.enclosure.dim

    @property
    def is_affine(self) -> bool:
        """Whether the user's coordinates are origin + scale·inner, which a kernel can work out."""
        return self.through is None and not is_geographic(self.body)

    @property
    def has_several_parts(self) -> bool:
        return self.is_domain and len(self.body.parts) > 1

    def confine_to_bounds(self) -> None:
        """Give chords to a body that has none. The ball walk does without, as bounds may be only an estimate."""
        if isinstance(self.enclosure, Convex) and np.isfinite(self.enclosure.lower).all():
            self.enclosure = self.enclosure._replace(has_box=True)

    def to_user(self, inner: Floats) -> Floats:
        points = self.frame.to_user(inner)
        return points if self.through is None else self.through(points)

    def to_inner(self, points: Floats) -> Floats:
        return self.frame.to_inner(points if self.through is None else self.through.inverse(points))

    def log_target(self, inner: Floats) -> Floats:
        """At points of the enclosure."""
        return log_target(self.terms, self.to_user(inner) if self.terms else inner)


def _reference(body: Any, through: Map) -> Any:
    if not isinstance(through, Map):
        raise InputError(f"through must be a map, such as elastic_map(domain), not a {type(through).__name__}.")
    if not through.preserves_volume:
        raise InputError("through= needs a map that preserves volume. Give the density as log_density= instead.")
    if body is not through.domain and body is not through.reference and not _alike(body, through.domain):
        raise InputError(
            "through= is a map onto another body than the one to walk in. Pass through.domain as the body."
        )
    return through.reference


def _alike(body: Any, domain: Any) -> bool:
    """A map that has been saved, or built on a path, holds its own copy of the domain."""
    if not (isinstance(body, Domain) and isinstance(domain, Domain) and body.dim == domain.dim):
        return False
    ours, theirs = (each.inner_frame.to_user(each.inner_boundary[0]) for each in (body, domain))
    return bool(
        np.isclose(body.volume, domain.volume, rtol=1e-6, atol=0)
        and body.contains(theirs).mean() > 0.99
        and domain.contains(ours).mean() > 0.99
    )
