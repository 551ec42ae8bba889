"""The exact, continuous map of least stretch: Fonseca and Parry's construction, for any shape.

An elastic embedding lays the domain's mesh over the reference, with nearly the right volumes. A Dacorogna–Moser shift
makes them exact. Both are affine on finitely many pieces, so the Lipschitz constant is computed, not sampled.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import prod

from fem_flow.core.arrays import Floats, frozen
from fem_flow.core.errors import ConvergenceError, InputError
from fem_flow.embedding.elasticity.constraints import Pins, Sphere
from fem_flow.embedding.elasticity.embedding import Embedding
from fem_flow.embedding.plane.disk_and_box import in_rectangle
from fem_flow.embedding.plane.tree_layout import square_fans
from fem_flow.embedding.search import Start, from_best_start
from fem_flow.geometry.bodies.convex import Ball, Box
from fem_flow.geometry.domain.domain import Domain, connected_domain
from fem_flow.maps.chain import ChainMap
from fem_flow.maps.cone.ball import BallCone
from fem_flow.maps.elastic.composite_bound import composite_lipschitz
from fem_flow.maps.elastic.correction import exact_leg
from fem_flow.maps.shift.leg import CorrectedLeg
from fem_flow.paths.path import DomainPath, as_path

FAN = "from a square through a fan, since no embedding in a rectangle was found"

Legs = tuple[list[CorrectedLeg], str]  # with their route


class ElasticMap(ChainMap):
    """What `elastic_map` gives. It is made of affine pieces, so that its stretch can be bounded."""

    kind = "elastic"
    leg_type = CorrectedLeg

    @cached_property
    def lipschitz(self) -> float:
        """An upper bound on |g(x) − g(y)| / |x − y|, along any path within the reference, from all the pieces."""
        if isinstance(self.cone, BallCone):
            return composite_lipschitz(self.cone.pieces(), *self.legs)
        return (self.cone.lipschitz if self.cone else 1) * prod(float(leg.stretches.max()) for leg in self.legs)

    @cached_property
    def inverse_lipschitz(self) -> float:
        """The same for the inverse, along any path within the domain that crosses no slit."""
        cone = self.cone.inverse_lipschitz if self.cone else 1
        return cone * prod(float(leg.inverse_stretches.max()) for leg in self.legs)

    @property
    def seam(self) -> float:
        """A bound on the distance from g to a continuous map with the constant `lipschitz`. It is 0 in the plane."""
        return self.cone.seam * self.inner_frame.scale * float(self.stretch.max()) if self.cone else 0.0

    @property
    def stretch(self) -> Floats:
        """For each cell of `mesh`, the largest stretch among its affine pieces."""
        return frozen(self.legs[-1].stretches)


def elastic_map(domain_or_path: Domain | DomainPath, cells: int | None = None, reference: str = "ball") -> ElasticMap:
    """A continuous map with det J = 1 and little stretch, from a ball or a box onto a connected domain.

    Args:
        domain_or_path: A connected Domain, or a path. The map then starts from the path's first domain, and reuses its
            meshes.
        cells: About how many cells mesh the domain, before refinement.
        reference: "ball", or in the plane "box". The box's proportions are fitted to the shape.
    """
    if reference not in ("ball", "box"):
        raise InputError(f'reference must be "ball" or "box", not {reference!r}.')
    path = as_path(domain_or_path, cells) if isinstance(domain_or_path, DomainPath) else None
    domain = path.domain if path else connected_domain(domain_or_path)
    given_start = path is not None and not isinstance(path.reference, Ball)
    if reference == "box" and (domain.dim == 3 or given_start):
        raise InputError('reference="box" is for planar shapes, and not for a path that starts from a domain of yours.')
    if path and given_start:
        pinned = (Embedding(segment.mesh(-1), segment.positions[0], Pins) for segment in path.inner_segments)
        stages, routes = zip(*map(exact_leg, pinned), strict=True)
        route = "; ".join(["the given path's meshes", *dict.fromkeys(routes)])
        return ElasticMap.of(path.reference, domain, path.inner_frame, stages, route)
    legs, route = _legs_from_convex(domain, path, cells, reference == "box")
    corner = domain.inner_frame.scale * legs[0].source.points.max(axis=0)
    body = Box(-corner, corner) if reference == "box" else Ball.of_volume(domain.dim, domain.volume)
    return ElasticMap.of(body, domain, domain.inner_frame, legs, route, legs[-1].stretches.max())


def _legs_from_convex(domain: Domain, path: DomainPath | None, cells: int | None, box: bool) -> Legs:
    if path:
        first = path.inner_segments[0]
        with suppress(ConvergenceError):  # the route then names a start of its own
            legs, rest = _from_embedding(Embedding(first.mesh(-1), first.positions[0], Sphere), 0, box)
            return legs, f"the path's first mesh; {rest}"
    (legs, rest), route = from_best_start(domain, cells, lambda start: _from_start(start, box))
    return legs, "; ".join(filter(None, [route, rest]))


def _from_start(start: Start, box: bool) -> Legs:
    if not start.exact:  # its own route names its caps
        return _from_embedding(replace(start.embedding, caps=()), start.levels, box)
    leg = CorrectedLeg.of(start.mesh.moved(start.embedding.points), start.mesh)
    return (_after_fan(leg), FAN) if box else ([leg], "")


def _from_embedding(embedding: Embedding, levels: int, box: bool) -> Legs:
    if box:
        with suppress(ConvergenceError):
            leg, route = exact_leg(in_rectangle(embedding), levels)
            return [leg], route
    leg, route = exact_leg(embedding, levels)
    return (_after_fan(leg), f"{route}; {FAN}") if box else ([leg], route)


def _after_fan(leg: CorrectedLeg) -> list[CorrectedLeg]:
    return [CorrectedLeg.of(*square_fans(leg.source)), leg]
