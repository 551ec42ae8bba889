"""A boundary whose motion the user gives, as a function of time or as keyframes."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any

import numpy as np

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import InputError, ShapeError
from fem_flow.geometry.boundary.crossings import first_crossing
from fem_flow.geometry.mesh.facets import volume_and_centroid
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.paths.moving.correspondence import Correspondence, boundary_of, matched_rings
from fem_flow.paths.moving.march import collision, first_contact
from fem_flow.paths.moving.moving_mesh import MovingMesh
from fem_flow.paths.segment import even_times

MAX_DRIFT = 0.02  # a larger change in volume is no artefact of sampling: the motion breaks condition (5)


class PrescribedMotion:
    """Checks the whole motion on its `grid` of times before anything is meshed.

    `drift` is the largest relative change in the volume of the shapes as given. Each is scaled back about its centroid.
    """

    def __init__(self, boundary: Callable[[float], Any] | Iterable[Any], steps: int, cells: int | None, rescale: bool):
        self._cells = cells
        if callable(boundary):
            match = Correspondence(boundary_of(boundary(0.0)))
            self.grid = given_times = even_times(steps)
            self._given: Callable[[float], Floats] = lambda t: match(boundary_of(boundary(float(t))), t)
        else:
            shapes = matched_rings(list(map(boundary_of, _keyframes(boundary))))
            match, self.grid = Correspondence(shapes[0]), even_times(steps, len(shapes) - 1)
            given_times = np.linspace(0, 1, len(shapes))
            frames = np.array([match(shape, t) for shape, t in zip(shapes, given_times, strict=True)])
            self._given = lambda t: _between(frames, t)
        self.reference, self.frame, self._facets = match.domain, match.domain.inner_frame, match.facets

        drifts = np.array([volume_and_centroid(self._given(t), self._facets)[0] - 1 for t in given_times])
        worst = abs(drifts).argmax()
        self.drift = float(drifts[worst])
        broken = np.inf if rescale else given_times[abs(drifts) > MAX_DRIFT].min(initial=np.inf)
        for before, time in pairwise(self.grid[self.grid <= broken]):
            if first_crossing(self._given(time), self._facets) is not None:
                when, where = first_contact(self._given, self._facets, before, time)
                raise collision(when, self.frame.to_user(where[None])[0])
        if drifts.min() <= -1:
            raise _inside_out(given_times[drifts.argmin()])
        if broken < np.inf:
            raise ShapeError(
                f"The motion changes the volume by {self.drift:+.1%} at t = {given_times[worst]:.4g}, so no "
                f"incompressible flow follows it (the limit is {MAX_DRIFT:.0%}). Keep the volume fixed, or pass "
                "rescale=True to scale every shape to the volume of the first."
            )

    def meshed(self, time: float, worn: Mesh | None) -> MovingMesh:
        mover, self._spread = MovingMesh.inside(self._vertices(time), self._facets, self._cells)
        return mover

    def advanced(self, mover: MovingMesh, mesh: Mesh, time: float, until: float) -> Floats:
        return self._spread @ self._vertices(until)

    def stalled(self) -> str:
        return "The motion jumps there, crushes a facet or pinches the domain. Move each vertex continuously."

    def _vertices(self, time: float) -> Floats:
        vertices = self._given(time)
        volume, centroid = volume_and_centroid(vertices, self._facets)
        if not volume > 1e-9:
            raise _inside_out(time)
        return centroid + (vertices - centroid) * volume ** (-1 / len(centroid))


def _inside_out(time: float) -> ShapeError:
    return ShapeError(
        f"The boundary is flat or inside out at t = {time:.4g}. List the vertices in the same order at all times, and "
        "between keyframes that turn far, add more."
    )


def _keyframes(boundary: Any) -> list[Any]:
    shapes = list(boundary) if isinstance(boundary, Iterable) and not isinstance(boundary, str | dict) else []
    if len(shapes) < 2:
        raise InputError("boundary must be a function of t, or a list of at least two shapes at equal steps of time.")
    return shapes


def _between(frames: Floats, time: float) -> Floats:
    position = time * (len(frames) - 1)
    first = min(int(position), len(frames) - 2)
    return frames[first] + (position - first) * (frames[first + 1] - frames[first])
