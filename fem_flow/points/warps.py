"""Ways to turn even points of the unit cube into even points of a body."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fem_flow.core.arrays import Bools, Floats
from fem_flow.core.jit.compiled import Axes, axes, kernel
from fem_flow.core.memo import once_per_body
from fem_flow.geometry.bodies.convex import Ball, Box
from fem_flow.geometry.bodies.halfspaces import corners
from fem_flow.geometry.bodies.polytope import Polytope
from fem_flow.geometry.bodies.protocol import Body, FromCube
from fem_flow.geometry.domain.domain import Domain
from fem_flow.maps.base import Map
from fem_flow.points.balls import by_angles, by_normals
from fem_flow.points.bins import BELOW_ONE, Bins
from fem_flow.points.simplices import Simplices

MAX_TRIANGULATED_DIM = 6
MOST_MESHED_VERTICES = 10_000  # of an outline. Past this, a triangulation takes about a second.
LEAST_FILL = 0.02  # of the boxes that cover a domain, for rejection to be worth while
FILL_TRIALS = 1 << 22


@dataclass(frozen=True)
class Warp:
    """`apply` takes points of [0, 1)^width to the user's coordinates, and may reject some.

    It returns the images, and the cube's points that they come from, with any further columns carried along.
    """

    width: int
    apply: Callable[[Floats], tuple[Floats, Floats]]
    route: str
    acceptance: float = 1.0  # the share that is kept: exact for a domain, and rough under a density
    threaded: bool = True  # not where it calls a user's function, which need not be thread-safe

    @classmethod
    def of(cls, width: int, place: Callable[[Floats], Floats], route: str) -> Warp:
        return cls(width, lambda cube: (place(np.ascontiguousarray(cube[:, :width])), cube), route)

    def __call__(self, cube: Floats) -> Floats:
        return self.apply(cube)[0]

    def named(self, route: str) -> Warp:
        return replace(self, route=route)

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

        return Warp(self.width, apply, self.route, self.acceptance * share, self.threaded and threaded)


def side_by_side(pieces: list[tuple[Warp, float]]) -> Warp:
    """Each warp gets a slab of the cube, in proportion to its weight.

    The cuts are across the first axis, and Sobol and Halton points are even in any such slab.
    """
    warps, weights = zip(*pieces, strict=True)
    if len(warps) == 1:
        return warps[0]
    edges = np.concatenate([[0], np.cumsum(weights)]) / np.cumsum(weights)[-1]

    def apply(cube: Floats) -> tuple[Floats, Floats]:
        slabs = np.searchsorted(edges, cube[:, 0], "right") - 1
        found = []
        for slab in np.flatnonzero(np.bincount(slabs)):
            rows, warp = np.flatnonzero(slabs == slab), warps[slab]
            own = np.column_stack([cube.take(rows, axis=0), rows])  # the row is carried past any rejection
            own[:, 0] = np.minimum((own[:, 0] - edges[slab]) / (edges[slab + 1] - edges[slab]), BELOW_ONE)
            points, own = warp.apply(own)
            found.append((points, own[:, -1].astype(np.intp)))
        points, rows = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(rows, kind="stable")
        return points.take(order, axis=0), cube.take(rows[order], axis=0)

    route = "; ".join(dict.fromkeys(warp.route for warp in warps))
    acceptance = float(np.diff(edges) @ [warp.acceptance for warp in warps])
    return Warp(max(warp.width for warp in warps), apply, route, acceptance, all(warp.threaded for warp in warps))


def direct_warp(body: Body | Map) -> Warp:
    """The fastest exact warp onto a body, or onto the domain of a map."""
    if isinstance(body, Map):
        route = f"the {body.kind} map from a {type(body.reference).__name__} ({body.route})"
        return direct_warp(body.reference).then(body).named(route)
    if isinstance(body, Domain):
        return inner_warp(body).then(body.inner_frame.to_user)
    if isinstance(body, Ball) and body.dim > 3:
        return Warp.of(body.dim + 1, partial(by_normals, body), "a closed form")
    if isinstance(body, Ball) and body.dim > 1:
        return Warp.of(body.dim, partial(by_angles, body), "a closed form")
    if isinstance(body, FromCube):
        return Warp.of(body.dim, body.from_unit_cube, "a closed form")
    if isinstance(body, Polytope) and 2 <= body.dim <= MAX_TRIANGULATED_DIM:
        return simplex_warp(simplex_sampler(body), body)
    return rejection_warp(body)


@once_per_body
def inner_warp(domain: Domain) -> Warp:
    """Onto a domain's inner coordinates. One that is slow to mesh is covered with small boxes, if they fit it."""
    if domain.dim == 3 or len(domain.inner_boundary[0]) > MOST_MESHED_VERTICES:
        region, (covering, lower, sides, fill) = domain.inner_region, _cover(domain)
        if fill >= LEAST_FILL:
            place = partial(_in_boxes, axes(domain.dim), lower + sides * np.argwhere(covering), sides)
            boxed = Warp(domain.dim + 1, lambda cube: (place(cube), cube), "rejection from small boxes that cover it")
            return boxed.keeping(lambda points, _: region.contains(points), fill, threaded=True)
    return Warp.of(domain.dim, simplex_sampler(domain), "a triangulation")


@once_per_body
def sliced_warp(domain: Domain) -> Warp:
    """Through the same boxes, slice by slice, which keeps much of a sequence's evenness and needs no mesh."""
    region, (covering, lower, sides, fill) = domain.inner_region, _cover(domain)
    if fill < LEAST_FILL:
        return direct_warp(domain)
    sliced = Warp.of(domain.dim, Bins(covering, lower, sides), "slices of small boxes that cover it")
    return sliced.keeping(lambda points, _: region.contains(points), fill, True).then(domain.inner_frame.to_user)


def _cover(domain: Domain) -> tuple[Bools, Floats, Floats, float]:
    """Which bins of a grid are not wholly outside, its corner, their sides, and the share of them that is inside."""
    (grid, kinds), dim = domain.inner_region.membership, domain.dim
    covering, sides = kinds.reshape(grid.shape[:dim]) > 0, 1 / np.array(grid.density[:dim])
    return covering, np.array(grid.lower[:dim]), sides, min(1 / (covering.sum() * sides.prod()), 1.0)


def simplex_warp(simplices: Simplices, body: Body) -> Warp:
    """Through simplices in the body's inner coordinates."""
    return Warp.of(body.dim, lambda cube: body.inner_frame.to_user(simplices(cube)), "a triangulation")


def rejection_warp(body: Body) -> Warp:
    """Through the bounding box, keeping what falls in the body."""
    boxed = direct_warp(Box(*body.bounds)).named("rejection from its bounding box")
    return boxed.keeping(lambda points, _: body.contains(points), _fill(body), isinstance(body, Polytope))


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
    trials = np.random.default_rng(0).random((FILL_TRIALS // body.dim, body.dim))
    return float(body.contains(box.from_unit_cube(trials)).mean())


@kernel
def _in_boxes(axes: Axes, corners: Floats, sides: Floats, cube: Floats) -> Floats:
    """One more coordinate picks the box."""
    points = np.empty((len(cube), len(axes)))
    for n in range(len(cube)):
        box = np.uint32(cube[n, len(axes)] * len(corners))
        for a in range(len(axes)):
            points[n, a] = corners[box, a] + sides[a] * cube[n, a]
    return points
