"""The paper's construction read literally: the user gives c_t, and the boundary moves with ∇h_t.

This is a Hele-Shaw problem. It is stable where σ = ∂(c − h)/∂n ≤ 0, which holds everywhere if Δc ≤ 0. Where σ > 0 it is
ill-posed, as ripples grow the faster the finer they are (Saffman–Taylor). So the growth of the finest ripple is summed
along the way, and the path is refused as soon as that could show in the result.
"""

from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.errors import ConvergenceError, InputError
from fem_flow.core.user_functions import values_at
from fem_flow.flow import runge_kutta
from fem_flow.geometry.bodies.coordinates import format_point
from fem_flow.geometry.boundary.boundary import compacted
from fem_flow.geometry.mesh.facets import facet_edges, volume_and_centroid
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.paths.moving.boundary_velocity import Advance, BoundaryVelocity
from fem_flow.paths.moving.correspondence import movable_domain
from fem_flow.paths.moving.moving_mesh import MovingMesh
from fem_flow.paths.moving.prescribed import MAX_DRIFT

MAX_GROWTH = 5.0  # the factor by which a ripple may grow
MAX_SMOOTHED_GROWTH = 1_000.0  # with smoothing the problem is well-posed, and its fingers are part of the answer
STABLE_STEP = 2.4  # Δt times the fastest decay rate; Runge–Kutta is stable up to 2.78
MAX_STRAIN = 0.2  # Δt times the fastest relative change of an edge
MAX_SUBSTEPS = 5_000


class _Tangled(Exception):
    """The mesh has turned a cell inside out within a step."""


class FreeMotion:
    """`drift` is the relative change in volume that the discretisation made, and that has been scaled away."""

    def __init__(self, start: Any, c: Callable[[float, Floats], ArrayLike], cells: int | None, smoothing: float | None):
        if not callable(c):
            raise InputError(f"c must be a function c(t, points), not {c!r}.")
        if smoothing is not None and not (isinstance(smoothing, Real) and 0 < smoothing < np.inf):
            raise InputError(f"smoothing must be a positive length, not {smoothing!r}.")
        self.reference, self._c, self._cells = movable_domain(start), c, cells
        self.frame = self.reference.inner_frame
        self._smoothing = (smoothing or 0) / self.frame.scale
        self._history = {0.0: (0.0, 0.0)}  # at each time reached, the logarithms of the growth and of the drift
        self._substeps = 0

    @property
    def drift(self) -> float:
        return float(np.expm1(self._history[1.0][1]))

    def meshed(self, time: float, worn: Mesh | None) -> MovingMesh:
        if worn is None:
            mover = MovingMesh(self.reference.inner_mesh(self._cells))
        else:
            mover = MovingMesh.inside(*compacted(worn.points, worn.topology.boundary), self._cells)[0]
        self._front = BoundaryVelocity(mover, self._smoothing)
        return mover

    def advanced(self, mover: MovingMesh, mesh: Mesh, time: float, until: float) -> Floats | None:
        def rates(t: float, rim: Floats) -> list[Floats]:
            return [self._advance(mover, t, rim).velocities]

        rim, (growth, drift) = mover.rim_of(mesh), self._history[time]
        try:
            while time < until:
                now = self._advance(mover, time, rim)
                pace = _pace(rim, mover.facets, now)
                steps = np.ceil(pace * (until - time))
                end = until if steps <= 1 else time + (until - time) / steps
                growth = self._grown(growth, rim, now, time, end)
                self._count_step(time, pace)
                (rim,) = runge_kutta.step(rates, time, end, [rim], [now.velocities])
                volume, centroid = volume_and_centroid(rim, mover.facets)
                if not volume > 0:
                    raise _Tangled
                rim, drift, time = centroid + (rim - centroid) * volume ** (-1 / mesh.dim), drift + np.log(volume), end
        except _Tangled:
            return None
        if abs(drift) > MAX_DRIFT:
            raise ConvergenceError(
                f"The volume has drifted by {np.expm1(drift):+.1%} at t = {time:.4g}: the mesh does not resolve c. "
                "Raise cells, or give smoother data."
            )
        self._history[until] = growth, drift
        return rim

    def stalled(self) -> str:
        return "It pinches off there, or forms a cusp. Scale c down, or pass a smoothing length."

    def _advance(self, mover: MovingMesh, time: float, rim: Floats) -> Advance:
        mesh = mover.within(rim)
        if not mesh.volumes.min() > 0:
            raise _Tangled
        return self._front(mesh, partial(self._inner_c, float(time)), np.cbrt(self.frame.slack))

    def _inner_c(self, time: float, points: Floats) -> Floats:
        values = values_at(partial(self._c, time), self.frame.to_user(points), f"c, at t = {time:.4g},")
        return values / self.frame.scale**2

    def _count_step(self, time: float, pace: float) -> None:
        self._substeps += 1
        if not self._substeps + pace * (1 - time) <= MAX_SUBSTEPS:
            raise ConvergenceError(
                f"From t = {time:.4g} the boundary needs more than {MAX_SUBSTEPS:,} steps: c is too strong for its "
                "shortest edges, or a hole or gap is closing. Scale c down, or pass a smoothing length."
            )

    def _grown(self, growth: float, rim: Floats, now: Advance, time: float, end: float) -> float:
        rates = now.slopes * now.wave_numbers
        growth = max(growth + rates.max() * (end - time), 0.0)
        limit = MAX_SMOOTHED_GROWTH if self._smoothing else MAX_GROWTH
        if growth > np.log(limit):
            where = format_point(self.frame.to_user(rim[[rates.argmax()]])[0], 7)
            slope = now.slopes[rates.argmax()] * self.frame.scale
            raise ConvergenceError(
                f"The data make the boundary unstable: ∂(c − h)/∂n = {slope:+.3g} near {where}, and by t = {end:.4g} "
                f"ripples grow more than {limit:,.0f}-fold (Saffman–Taylor). Use c with Δc ≤ 0, give the motion itself "
                f"to from_boundary, or pass a {'longer ' if self._smoothing else ''}smoothing length."
            )
        return growth


def _pace(rim: Floats, facets: Ints, now: Advance) -> float:
    """How many steps in unit time are both stable and accurate, as things stand."""
    tails, heads = facet_edges(facets).reshape(-1, 2).T
    speeds, lengths = (np.linalg.norm(ends[tails] - ends[heads], axis=1) for ends in (now.velocities, rim))
    return max(abs(now.slopes * now.wave_numbers).max() / STABLE_STEP, (speeds / lengths).max() / MAX_STRAIN)
