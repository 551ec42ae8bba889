"""Ways to turn even points of the unit cube into even points of a body."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fem_flow.core.arrays import Bools, Floats
from fem_flow.geometry.bodies import Ball, Box, Polytope, Torus
from fem_flow.geometry.domain import Domain
from fem_flow.geometry.halfspaces import corners
from fem_flow.maps.base import Map
from fem_flow.points.memo import once_per_body
from fem_flow.points.simplices import Simplices

MAX_TRIANGULATED_DIM = 6
FILL_TRIALS = 1 << 22


@dataclass(frozen=True)
class Warp:
    """`place` takes points of [0, 1)^width to the user's coordinates; `keep(points, cube)` may then reject some."""

    width: int
    place: Callable[[Floats], Floats]
    keep: Callable[[Floats, Floats], Bools] | None = None
    acceptance: float = 1.0  # roughly the share that is kept
    threaded: bool = True  # not where it calls a user's function, which need not be thread-safe

    def __call__(self, cube: Floats) -> Floats:
        points = self.place(cube)
        return points if self.keep is None else points.compress(self.keep(points, cube), axis=0)

    def then(self, onward: Map) -> Warp:
        """Followed by a map. A rejected point may lie outside the map's reference, so it goes no further."""
        keep = self.keep
        if keep is None:
            return replace(self, place=lambda cube: onward(self.place(cube)))

        def place(cube: Floats) -> Floats:
            points = self.place(cube)
            kept = keep(points, cube)
            images = np.full(points.shape, np.nan)
            images[kept] = onward(points[kept])
            return images

        return replace(self, place=place, keep=lambda points, _: ~np.isnan(points[:, 0]))


def direct_warp(body: Any) -> Warp:
    """The fastest exact warp onto a body, or onto the domain of a map."""
    if isinstance(body, Map):
        return direct_warp(body.reference).then(body)
    if isinstance(body, Domain):
        return simplex_warp(simplices_of(body), body)
    if isinstance(body, Ball | Box | Torus):
        return Warp(body.dim, body.from_unit_cube)
    if isinstance(body, Polytope) and 2 <= body.dim <= MAX_TRIANGULATED_DIM:
        return simplex_warp(simplices_of(body), body)
    return rejection_warp(body)


def simplex_warp(simplices: Simplices, body: Any) -> Warp:
    """Through simplices in the body's inner coordinates."""
    return Warp(body.dim, lambda cube: body.frame.to_user(simplices(cube)))


def rejection_warp(body: Any) -> Warp:
    """Through the bounding box, keeping what falls in the body."""
    return Warp(body.dim, Box(*body.bounds).from_unit_cube, lambda points, _: body.contains(points), _fill(body))


@once_per_body
def simplices_of(body: Domain | Polytope) -> Simplices:
    if isinstance(body, Domain):
        return Simplices(body.simplices.points[body.simplices.cells])
    from scipy.spatial import ConvexHull

    hull = ConvexHull(corners(*body.faces))
    facets = hull.points[hull.simplices]
    return Simplices(np.concatenate([np.zeros_like(facets[:, :1]), facets], axis=1))  # cones from the centre


@once_per_body
def _fill(body: Any) -> float:
    """The share of its bounding box that a body fills."""
    box = Box(*body.bounds)
    if isinstance(body, Domain):
        return min(body.volume / box.volume, 1.0)
    trials = np.random.default_rng(0).random((FILL_TRIALS // body.dim, body.dim))
    return float(body.contains(box.from_unit_cube(trials)).mean())
