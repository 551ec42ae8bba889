"""Ways to turn even points of the unit cube into even points of a body."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fem_flow.core.arrays import Bools, Floats
from fem_flow.core.jit.compiled import kernel
from fem_flow.core.memo import once_per_body
from fem_flow.geometry.bodies.convex import Ball, Box, Polytope
from fem_flow.geometry.bodies.halfspaces import corners
from fem_flow.geometry.bodies.protocol import Body, FromCube
from fem_flow.geometry.domain.domain import Domain
from fem_flow.maps.base import Map
from fem_flow.points.simplices import Simplices

MAX_TRIANGULATED_DIM = 6
LEAST_FILL = 0.02  # of a box or boxes round a solid, for rejection to be worth while
FILL_TRIALS = 1 << 22


@dataclass(frozen=True)
class Warp:
    """`apply` takes points of [0, 1)^width to the user's coordinates, and may reject some.

    It returns the images, and the cube's points that they come from, with any further columns carried along.
    """

    width: int
    apply: Callable[[Floats], tuple[Floats, Floats]]
    acceptance: float = 1.0  # roughly the share that is kept
    threaded: bool = True  # not where it calls a user's function, which need not be thread-safe

    @classmethod
    def of(cls, width: int, place: Callable[[Floats], Floats]) -> Warp:
        return cls(width, lambda cube: (place(np.ascontiguousarray(cube[:, :width])), cube))

    def __call__(self, cube: Floats) -> Floats:
        return self.apply(cube)[0]

    def then(self, onward: Callable[[Floats], Floats]) -> Warp:
        def apply(cube: Floats) -> tuple[Floats, Floats]:
            points, cube = self.apply(cube)
            return onward(points), cube

        return replace(self, apply=apply)

    def keeping(self, test: Callable[[Floats, Floats], Bools], share: float = 1.0, threaded: bool = False) -> Warp:
        """With only the images for which `test(points, cube)` holds, which is about this share of them."""

        def apply(cube: Floats) -> tuple[Floats, Floats]:
            points, cube = self.apply(cube)
            kept = np.flatnonzero(test(points, cube) if len(points) else [])
            return points.take(kept, axis=0), cube.take(kept, axis=0)

        return Warp(self.width, apply, self.acceptance * share, self.threaded and threaded)


def direct_warp(body: Body | Map) -> Warp:
    """The fastest exact warp onto a body, or onto the domain of a map."""
    if isinstance(body, Map):
        return direct_warp(body.reference).then(body)
    if isinstance(body, Domain):
        return inner_warp(body).then(body.inner_frame.to_user)
    if isinstance(body, Ball) and body.dim > 3:
        return Warp.of(body.dim + 1, partial(_by_normals, body))
    if isinstance(body, FromCube):
        return Warp.of(body.dim, body.from_unit_cube)
    if isinstance(body, Polytope) and 2 <= body.dim <= MAX_TRIANGULATED_DIM:
        return simplex_warp(simplex_sampler(body), body)
    return rejection_warp(body)


@once_per_body
def inner_warp(domain: Domain) -> Warp:
    """Onto a domain's inner coordinates. A solid is slow to mesh, so it is covered with small boxes if they fit it."""
    if domain.dim == 3:
        region, (grid, kinds) = domain.inner_region, domain.inner_region.membership
        sides = 1 / np.array(grid.density)
        corners = grid.lower + sides * np.argwhere(kinds.reshape(grid.shape))  # of the bins not wholly outside
        if (fill := 1 / (len(corners) * sides.prod())) >= LEAST_FILL:
            boxed = Warp(4, lambda cube: (_in_boxes(corners, sides, cube), cube))
            return boxed.keeping(lambda points, _: region.contains(points), min(fill, 1.0), threaded=True)
    return Warp.of(domain.dim, simplex_sampler(domain))


def simplex_warp(simplices: Simplices, body: Body) -> Warp:
    """Through simplices in the body's inner coordinates."""
    return Warp.of(body.dim, lambda cube: body.inner_frame.to_user(simplices(cube)))


def rejection_warp(body: Body) -> Warp:
    """Through the bounding box, keeping what falls in the body."""
    boxed = direct_warp(Box(*body.bounds))
    return boxed.keeping(lambda points, _: body.contains(points), _fill(body), isinstance(body, Domain | Polytope))


@once_per_body
def simplex_sampler(body: Domain | Polytope) -> Simplices:
    if isinstance(body, Domain):
        return Simplices(body.inner_simplices.points[body.inner_simplices.cells])
    from scipy.spatial import ConvexHull

    hull = ConvexHull(corners(*body.faces))
    facets = hull.points[hull.simplices]
    return Simplices(np.concatenate([np.zeros_like(facets[:, :1]), facets], axis=1))  # cones from the centre


@once_per_body
def _fill(body: Body) -> float:
    """The share of its bounding box that a body fills."""
    box = Box(*body.bounds)
    if isinstance(body, Domain):
        return min(body.volume / box.volume, 1.0)
    trials = np.random.default_rng(0).random((FILL_TRIALS // body.dim, body.dim))
    return float(body.contains(box.from_unit_cube(trials)).mean())


def _by_normals(ball: Ball, cube: Floats) -> Floats:
    """The direction of a normal vector. Spherical coordinates would need an inverse beta function for each axis."""
    from scipy.special import ndtri

    normals = ndtri(cube[:, 1:].clip(min=2.0**-54))
    reach = ball.radius * cube[:, :1] ** (1 / ball.dim)
    return ball.center + normals * (reach / np.linalg.norm(normals, axis=1, keepdims=True))


@kernel
def _in_boxes(corners: Floats, sides: Floats, cube: Floats) -> Floats:
    """The fourth coordinate picks the box."""
    points = np.empty((len(cube), 3))
    for n in range(len(cube)):
        box = np.uint32(cube[n, 3] * len(corners))
        for a in range(3):
            points[n, a] = corners[box, a] + sides[a] * cube[n, a]
    return points
