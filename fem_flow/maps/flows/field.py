"""The flow of an analytic, divergence-free field, in any dimension."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from numbers import Real
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arguments import checked_time
from fem_flow.core.arrays import Arrays, Floats, as_rows
from fem_flow.core.errors import InputError
from fem_flow.flow.analytic import AnalyticField, Velocity
from fem_flow.flow.runge_kutta import flow, flow_with_jacobians
from fem_flow.geometry.bodies.convex import Ball, Box
from fem_flow.geometry.bodies.polytope import Polytope
from fem_flow.geometry.bodies.protocol import FromCube
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.mesh.barycentric import interpolate
from fem_flow.geometry.probes import probe_points
from fem_flow.maps.flows.base import FlowMap
from fem_flow.maps.flows.image import Image, ImageOfCube
from fem_flow.maps.flows.regularity import PROBES, Regularity

Reference = Ball | Box | Polytope | Domain

TRIAL_POINTS = 256  # on which the step is chosen and the field is checked
CHECK_STEPS = 60
SLACK = 20  # tolerances by which the source of a point of the image may miss the reference


def field_map(
    field: Velocity, reference: Reference, tolerance: float = 1e-8, gradient_bound: float | None = None
) -> FieldMap:
    """The flow of a divergence-free field from t = 0 to 1, in any dimension. Its image is `g.domain`.

    Args:
        field: A function of t and any (n, dim) points that gives (n, dim) velocities. It is refused if it has a
            divergence on trial paths.
        reference: The Ball, Box, Polytope or Domain from which the flow starts.
        tolerance: The error allowed on the trial paths, as a share of the reference's size. It sets the time step.
        gradient_bound: A bound on ‖∇v‖ throughout, if you can prove one. By (3), `g.lipschitz` is then e to that power.
    """
    if not isinstance(reference, Reference) or reference.inner_frame.projection:
        raise InputError(f"The reference must be a Ball, Box, Polytope or flat Domain, not {reference!r}.")
    if not (isinstance(tolerance, Real) and 1e-13 <= tolerance <= 1e-4):
        raise InputError(f"tolerance must lie between 1e-13 and 1e-4, not {tolerance!r}.")
    if gradient_bound is not None and not (isinstance(gradient_bound, Real) and 0 <= gradient_bound < 700):
        raise InputError(f"gradient_bound must be a number from 0 to 700, not {gradient_bound!r}.")
    velocity = AnalyticField(field, reference.inner_frame)
    trials = reference.inner_frame.to_inner(probe_points(reference, TRIAL_POINTS))
    velocity.checked_gradient_norm(0.0, trials)  # the commonest faults show at once
    tolerance = max(tolerance, reference.inner_frame.slack - 1e-12)
    steps = velocity.steps_for(trials, tolerance)
    norms = _gradient_norms(velocity, trials, max(steps, CHECK_STEPS))
    if gradient_bound is not None and norms.max() > gradient_bound * (1 + 1e-6) + 1e-8:
        raise InputError(f"gradient_bound is {gradient_bound:.6g}, but ‖∇v‖ reaches {norms.max():.6g}. Raise it.")
    return FieldMap(reference, velocity, steps, tolerance, gradient_bound)


def _gradient_norms(field: AnalyticField, points: Floats, steps: int) -> Floats:
    """The largest ‖∇v‖ on the paths of these points, at CHECK_STEPS + 1 even times."""
    times, norms = np.arange(steps + 1) / steps, [field.checked_gradient_norm(0.0, points)]
    for first, last in pairwise(range(0, steps + 1, steps // CHECK_STEPS)):
        points = flow(field.velocity, times[first : last + 1], points)
        norms.append(field.checked_gradient_norm(times[last], points))
    return np.array(norms)


@dataclass(frozen=True, eq=False, repr=False)
class FieldMap(FlowMap):
    """What `field_map` gives. It holds the user's function, so it cannot be saved, and pickles only if that does.

    Attributes:
        steps: The number of Runge–Kutta steps.
    """

    kind = "field"
    route = "Runge–Kutta flow of the given field"
    one_to_one = True
    reference: Reference
    inner_field: AnalyticField
    steps: int
    tolerance: float
    _gradient_bound: float | None
    _until: float = 1.0

    def __repr__(self) -> str:
        return f"<FieldMap from a {type(self.reference).__name__} in {self.dim}D, in {self.steps} steps: {self.route}>"

    def velocity(self, points: ArrayLike, t: float) -> Floats:
        """The field itself, at any `points` and the time `t`."""
        (rows, shape), frame = as_rows(points, self.dim), self.reference.inner_frame
        return frame.scale * self.inner_field.velocity(checked_time(t), frame.to_inner(rows)).reshape(*shape, self.dim)

    def stopped(self, time: float) -> FieldMap:
        return self if time == 1 else replace(self, _until=time)

    @cached_property
    def domain(self) -> Image:
        return ImageOfCube(self) if isinstance(self.reference, FromCube) else Image(self)

    @property
    def lipschitz(self) -> float | None:
        """Bound (3) for the exact flow, from the user's `gradient_bound`, along paths in the reference."""
        return None if self._gradient_bound is None else float(np.exp(self._gradient_bound))

    @property
    def inverse_lipschitz(self) -> float | None:
        return self.lipschitz

    @cached_property
    def regularity(self) -> Regularity:
        """det J, the measured stretch of the map and its inverse, and bound (3) from ‖∇v‖ on the probes' paths."""
        probes = probe_points(self.reference, PROBES)
        norms = _gradient_norms(
            self.inner_field, self.reference.inner_frame.to_inner(probes), max(self.steps, CHECK_STEPS)
        )
        return Regularity.measured(self, probes, np.convolve(np.ones(CHECK_STEPS), [0.5, 0.5]) / CHECK_STEPS, norms)

    @property
    def _times(self) -> Floats:
        return np.unique(np.minimum(np.arange(self.steps + 1) / self.steps, self._until))

    def _forward(self, points: Floats) -> Floats:
        points = self._in_reference(points, self.reference.inner_frame.slack)
        return points if np.isnan(points).any() else flow(self.inner_field.velocity, self._times, points)

    def _inverse(self, points: Floats) -> Floats:
        with np.errstate(all="ignore"):  # a point outside may be carried off to infinity, and then it is outside
            sources = flow(partial(self.inner_field.velocity, finite=False), self._times[::-1], points)
            return self._in_reference(sources, SLACK * self.tolerance)

    def _jacobian(self, points: Floats) -> Floats:
        points = self._in_reference(points, self.reference.inner_frame.slack)
        identities = np.eye(self.dim) + 0 * points[:, :, None]
        if np.isnan(points).any():
            return identities
        return flow_with_jacobians(self.inner_field.linearised, self._times, points, identities)[1]

    def _in_reference(self, points: Floats, slack: float) -> Floats:
        """The points, drawn in if they are just outside the reference, and NaN if they are further out."""
        body = self.reference
        if isinstance(body, Domain):
            return interpolate(body.inner_simplices, *body.inner_simplices.locator(points, slack))
        inside = body.contains(body.inner_frame.to_user(points))[:, None]
        points = np.where(inside, points, points * (1 - slack))  # a convex body's frame is centred in it
        return np.where(body.contains(body.inner_frame.to_user(points))[:, None], points, np.nan)

    def _to_arrays(self) -> NoReturn:
        raise InputError("A field map holds a Python function, which a map file cannot. Keep the script that makes it.")

    @classmethod
    def _from_arrays(cls, arrays: Arrays) -> NoReturn:
        raise InputError("A field map holds a Python function, so no file holds one.")
