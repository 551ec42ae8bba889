"""The image of a body under a map, as a body of its own."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Bools, Floats, as_points, frozen
from fem_flow.geometry.bodies.convex import Ball, Box
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.bodies.halfspaces import corners
from fem_flow.geometry.bodies.polytope import Polytope
from fem_flow.geometry.bodies.protocol import Body, FromCube
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.probes import probe_points
from fem_flow.maps.base import Map

MARGIN = 0.1  # added to the bounds on each side, as a share of their extent
CLIMBS, ROUNDS = 3, 8  # for each face of the bounding box
STRIDES = 0.5 ** np.arange(6)


@dataclass(frozen=True, eq=False, repr=False)
class Image:
    """g(reference), for a volume-preserving g that keeps the reference's frame. A point is in it if its source is."""

    _map: Map

    def __repr__(self) -> str:
        return f"<Image of a {type(self._map.reference).__name__} in {self.dim}D>"

    @property
    def dim(self) -> int:
        return self._map.reference.dim

    @property
    def volume(self) -> float:
        return self._map.reference.volume

    @property
    def inner_frame(self) -> Frame:
        return self._map.reference.inner_frame

    def contains(self, points: ArrayLike) -> Bools:
        return ~np.isnan(self._map._inverse(self.inner_frame.to_inner(as_points(points, self.dim)))[:, 0])

    @cached_property
    def bounds(self) -> Floats:
        """(2, dim): a box round the furthest points that a search finds, with a margin. It is not a proved bound."""
        g, ways = self._map, np.concatenate([-np.eye(self.dim), np.eye(self.dim)])
        probes = np.concatenate([probe_points(g.reference, 4_096), _furthest(g.reference, ways)])
        points = probes[np.argsort(g(probes) @ ways.T, axis=0)[-CLIMBS:].ravel()]
        ways, rows = np.tile(ways, (CLIMBS, 1)), np.arange(len(points))
        # Frank and Wolfe's ascent: head for the point of the reference that lies furthest along the gradient.
        for _ in range(ROUNDS):
            goals = _furthest(g.reference, np.einsum("ni,nij->nj", ways, g.jacobian(points)))
            trials = points + np.append(0, STRIDES)[:, None, None] * (goals - points)
            inside = g.reference.contains(trials.reshape(-1, self.dim)).reshape(-1, len(points), 1)
            trials = np.where(inside, trials, points)
            heights = (g(trials.reshape(-1, self.dim)).reshape(trials.shape) * ways).sum(axis=2)
            points = trials[heights.argmax(axis=0), rows]
        images = g(points)
        margin = MARGIN * np.ptp(images, axis=0)
        return frozen(np.array([images.min(axis=0) - margin, images.max(axis=0) + margin]))


class ImageOfCube(Image):
    """The image of a body that has a volume-preserving map from the unit cube."""

    def from_unit_cube(self, u: ArrayLike) -> Floats:
        return self._map(cast(FromCube, self._map.reference).from_unit_cube(u))


def _furthest(body: Body, directions: Floats) -> Floats:
    """The point of a body that lies furthest along each direction."""
    if isinstance(body, Ball):
        return body.center + body.radius * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    if isinstance(body, Box):
        return np.where(directions > 0, body.bounds[1], body.bounds[0])
    vertices = corners(*body.faces) if isinstance(body, Polytope) else cast(Domain, body).inner_boundary[0]
    return body.inner_frame.to_user(vertices[(directions @ vertices.T).argmax(axis=1)])
