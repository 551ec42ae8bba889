"""What a walk samples: the body that it moves in, how that looks to the user, and any filter on its moves."""

from functools import cached_property

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError
from fem_flow.geometry.bodies.convex import Ball, Box, Torus
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.bodies.polytope import Polytope
from fem_flow.geometry.bodies.protocol import Bounded
from fem_flow.geometry.domain.domain import Domain
from fem_flow.maps.base import Map
from fem_flow.walks.engine.callbacks import PointFunction, TargetTerm, log_target
from fem_flow.walks.engine.enclosures import Convex, Enclosure, Faceted
from fem_flow.walks.masses import Masses

Walkable = Bounded | PointFunction

ROUND_ENOUGH = 4  # the elongation up to which a polytope is left as it is: rounding makes its inequalities dense


class Space:
    """The walk moves in the inner coordinates of `body`, which is the map's reference if it goes through one.

    In a body that has been rounded, they are those of `frame` only after they have been multiplied by `stretch`.
    """

    frame: Frame
    enclosure: Enclosure
    stretch: Floats
    """A matrix, by which rows of points are multiplied, or a single row that is its diagonal."""

    def __init__(
        self,
        body: Walkable,
        log_density: PointFunction | None,
        through: Map | None,
        start: Floats | None,
        rounding: bool,
    ) -> None:
        sampled = body if through is None else _checked_map(body, through).domain
        self.domain = sampled if isinstance(sampled, Domain) else None
        """The one that the draws lie in."""
        self.through, self.body = through, body if through is None else through.reference
        self.terms: list[TargetTerm] = []
        self.is_bounded = True
        """Unlike a test against `Bounded`, it does not compute a polytope's bounds, which are dear."""
        self._enclose(self.body, start)
        self.stretch, self.is_rounded = np.ones((1, self.dim)), False
        if rounding:
            self._round()
        self.density = None if log_density is None else TargetTerm(log_density, is_membership=False)
        self.terms += [self.density] if self.density else []

    def _enclose(self, body: Walkable, start: Floats | None) -> None:
        if isinstance(body, Domain):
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
        elif isinstance(body, Map):
            raise InputError("A map is not a body. To walk through the map g, pass g.domain and through=g.")
        elif callable(body):
            if start is None:
                raise InputError("A body that is only a membership function needs start=, a point inside it.")
            self.frame, self.enclosure = Frame.centred(start.shape[-1]), Convex.everywhere(start.shape[-1])
            self.is_bounded = False
            self._take_membership(body)
        else:
            raise InputError(
                f"Cannot walk in a {type(body).__name__}. Pass a Domain, Ball, Box or Polytope, an object with dim, "
                "contains and bounds, or a membership function."
            )

    def _take_membership(self, contains: PointFunction) -> None:
        if self.through is not None:
            raise InputError("through= needs a map whose reference is a Ball, Box, Polytope or Domain.")
        self.terms.append(TargetTerm(contains, is_membership=True))

    def _round(self) -> None:
        body = self.body
        if isinstance(body, Box):
            half = np.full(self.dim, 0.5)
            self.enclosure = Convex.everywhere(self.dim)._replace(has_box=True, lower=-half, upper=half)
            self.stretch, self.is_rounded = body.sides[None] / self.frame.scale, True
        elif isinstance(body, Polytope) and body.elongation > ROUND_ENOUGH:
            (normals, offsets), (centre, self.stretch) = body.faces, body.inner_ellipsoid
            self.frame = Frame(self.frame.to_user(centre[None])[0], self.frame.scale)
            normals, offsets = normals @ self.stretch.T, offsets - normals @ centre
            lengths = np.linalg.norm(normals, axis=1)
            self.enclosure, self.is_rounded = Convex.of_faces(normals / lengths[:, None], offsets / lengths), True

    @property
    def dim(self) -> int:
        return self.enclosure.dim

    @property
    def is_affine(self) -> bool:
        """Whether the user's coordinates are an affine function of the inner ones, which a kernel can work out."""
        return self.through is None and self.frame.projection is None

    @property
    def has_several_parts(self) -> bool:
        return isinstance(self.body, Domain) and len(self.body.parts) > 1

    @property
    def elongation(self) -> float | None:
        """About the length over the width of the body as the walk sees it, if that is known to be convex."""
        if self.is_rounded or isinstance(self.body, Ball | Torus):
            return 1.0
        return self.body.elongation if isinstance(self.body, Box | Polytope) else None

    @cached_property
    def masses(self) -> Masses | None:
        """Of a density in a Domain."""
        return Masses.of(self.domain, self.density) if self.domain and self.density else None

    def confine_to_bounds(self) -> None:
        """Give chords to a body that has none. The ball walk does without, as bounds may be only an estimate."""
        if isinstance(self.enclosure, Convex) and np.isfinite(self.enclosure.lower).all():
            self.enclosure = self.enclosure._replace(has_box=True)

    def to_user(self, inner: Floats) -> Floats:
        if self.is_rounded:
            inner = inner * self.stretch if len(self.stretch) == 1 else inner @ self.stretch
        points = self.frame.to_user(inner)
        return points if self.through is None else self.through(points)

    def to_inner(self, points: Floats) -> Floats:
        return self.from_body(points if self.through is None else self.through.inverse(points))

    def from_body(self, points: Floats) -> Floats:
        """The inner coordinates of points of `body`."""
        inner = self.frame.to_inner(points)
        if len(self.stretch) == 1:
            return inner / self.stretch
        return np.ascontiguousarray(np.linalg.solve(self.stretch.T, inner.T).T, np.float64)

    def log_target(self, inner: Floats) -> Floats:
        """At points of the enclosure."""
        return log_target(self.terms, self.to_user(inner) if self.terms else inner)


def _checked_map(body: Walkable, through: Map) -> Map:
    if not isinstance(through, Map):
        raise InputError(f"through must be a map, such as elastic_map(domain), not a {type(through).__name__}.")
    if not through.preserves_volume:
        raise InputError("through= needs a map that preserves volume. Give the density as log_density= instead.")
    if body is not through.domain and body is not through.reference and not _alike(body, through.domain):
        raise InputError(
            "through= is a map onto another body than the one to walk in. Pass through.domain as the body."
        )
    return through


def _alike(body: Walkable, domain: Bounded) -> bool:
    """A map that has been saved, or built on a path, holds its own copy of the domain."""
    if not (isinstance(body, Domain) and isinstance(domain, Domain) and body.dim == domain.dim):
        return False
    ours, theirs = (each.inner_frame.to_user(each.inner_boundary[0]) for each in (body, domain))
    return bool(
        np.isclose(body.volume, domain.volume, rtol=1e-6, atol=0)
        and body.contains(theirs).mean() > 0.99
        and domain.contains(ours).mean() > 0.99
    )
