"""The paper's map at higher order: quadratic or cubic potentials on a smooth path, and Runge–Kutta in time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arguments import checked_time
from fem_flow.core.arrays import Arrays, Floats
from fem_flow.core.errors import InputError
from fem_flow.core.progress import report
from fem_flow.fem.lagrange import LagrangeSpace, checked_order
from fem_flow.fem.moving_boundary import driven_problem
from fem_flow.flow.mesh_field import MeshField, Tracer
from fem_flow.flow.runge_kutta import flow, flow_with_jacobians
from fem_flow.geometry.bodies.frame import Frame
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.mesh.locate import MAX_SLACK
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology
from fem_flow.geometry.probes import probe_points
from fem_flow.maps.base import Map
from fem_flow.maps.flows.regularity import PROBES, Regularity
from fem_flow.paths.path import DomainPath
from fem_flow.paths.segment import PathSegment
from fem_flow.paths.spline import smooth_motion

FROM_TARGET = (
    "Orders above 1 need a path that is smooth in time, from DomainPath.from_boundary or from_dirichlet. A path that "
    "is found from its target turns abruptly and may overlap itself: use order=1, which is exact in volume on it."
)


def smooth_potential_map(path: DomainPath | Domain, order: int) -> SmoothMap:
    """The flow along a path from `from_boundary` or `from_dirichlet`, of order 2 or 3 in 2D and order 2 in 3D."""
    if not (isinstance(path, DomainPath) and isinstance(path.reference, Domain)):
        raise InputError(FROM_TARGET)
    if checked_order(path.domain.dim, order) < 2:
        raise InputError("Order 1 has an integrator of its own. Call potential_map(path).")
    return SmoothMap(
        path.reference, path.domain, path.inner_frame, tuple(_Leg.of(segment, order) for segment in path.inner_segments)
    )


@dataclass(frozen=True, eq=False)
class _Leg:
    """The velocity along one segment, and the `clock` times between which the integrator steps."""

    field: MeshField
    clock: Floats

    @classmethod
    def of(cls, segment: PathSegment, order: int) -> _Leg:
        space = LagrangeSpace(segment.topology, order)
        solve, (times, positions, velocities) = driven_problem(space), smooth_motion(segment)
        controls = np.empty((len(times), space.size))
        for row, time in enumerate(times):
            report("Solving for the potentials", int(100 * time), 100)
            controls[row] = space.controls(solve(Mesh(positions[row], segment.topology), velocities[row]))
        field = MeshField(space, solve.turn, times, positions, controls)
        return cls(field, field.step_times())

    @cached_property
    def source(self) -> Mesh:
        return self.field.mesh_at(self.clock[0])

    @cached_property
    def target(self) -> Mesh:
        return self.field.mesh_at(self.clock[-1])

    @property
    def segment(self) -> PathSegment:
        return PathSegment(self.field.space.topology, self.field.times[::2], self.field.positions[::2])

    def to_arrays(self) -> Arrays:
        arrays = {name: getattr(self.field, name) for name in ("turn", "times", "positions", "controls")}
        space = self.field.space
        return arrays | {"cells": space.topology.cells, "dofs": space.dofs, "order": space.order, "clock": self.clock}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> _Leg:
        space = LagrangeSpace(Topology(arrays["cells"]), int(arrays["order"]))
        controls = np.empty_like(arrays["controls"])
        controls[:, space.dofs] = arrays["controls"][:, arrays["dofs"]]  # another scikit-fem may number them otherwise
        return cls(MeshField(space, arrays["turn"], arrays["times"], arrays["positions"], controls), arrays["clock"])


@dataclass(frozen=True, eq=False, repr=False)
class SmoothMap(Map):
    """The flow of a higher-order potential. Volume is kept to the method's accuracy, which `regularity` measures."""

    kind = "smooth"
    route = "Runge–Kutta flow along the given path"
    reference: Domain
    domain: Domain
    inner_frame: Frame
    legs: tuple[_Leg, ...]

    def __repr__(self) -> str:
        return f"<SmoothMap of order {self.order} in {self.dim}D, on {len(self.inner_mesh.cells):,} cells>"

    def __call__(self, points: ArrayLike, t: float = 1.0) -> Floats:
        """Where points of the reference are at time t."""
        return self._apply(
            partial(self._forward, until=checked_time(t)), points, self.inner_frame, self.inner_frame.to_user
        )

    def jacobian(self, points: ArrayLike, t: float = 1.0) -> Floats:
        """(n, dim, dim): ∇Φ at time t, from the variational equation."""
        return self._apply(partial(self._jacobian, until=checked_time(t)), points, self.inner_frame, np.asarray, rank=2)

    def trajectories(self, points: ArrayLike) -> Iterator[Floats]:
        """Where points of the reference are at each of `path.times` in turn, for the price of one call."""
        inner = self._apply(partial(self._forward, until=0.0), points, self.inner_frame, np.asarray)
        yield self.inner_frame.to_user(inner)
        for leg in self.legs:
            tracer = Tracer(leg.field, leg.source.locator(inner, MAX_SLACK)[0])
            for start, end in pairwise(leg.segment.times):
                inner = flow(tracer.velocity, leg.clock[(start <= leg.clock) & (leg.clock <= end)], inner)
                yield self.inner_frame.to_user(tracer.confined(end, inner))
            inner = tracer.confined(leg.clock[-1], inner)

    @property
    def order(self) -> int:
        return self.legs[0].field.space.order

    @property
    def path(self) -> DomainPath:
        return DomainPath(tuple(leg.segment for leg in self.legs), self.inner_frame, self.reference, self.domain)

    @property
    def inner_mesh(self) -> Mesh:
        """The domain's mesh, in the inner coordinates of `frame`."""
        return self.legs[-1].target

    @property
    def mesh(self) -> Mesh:
        return self.inner_frame.user_mesh(self.inner_mesh)

    @cached_property
    def regularity(self) -> Regularity:
        """det J, the measured stretch of the map and its inverse, and bound (3) from the largest ‖∇v‖ in any cell."""
        times = np.concatenate([leg.field.times for leg in self.legs])
        norms = [leg.field.gradient_norms(row).max() for leg in self.legs for row in range(len(leg.field.times))]
        return Regularity.measured(self, probe_points(self.reference, PROBES), times, np.array(norms))

    @property
    def _frames(self) -> tuple[Frame, Frame]:
        return self.inner_frame, self.inner_frame

    def _forward(self, points: Floats, until: float = 1.0) -> Floats:
        return self._carry(points, self._route(until))

    def _inverse(self, points: Floats) -> Floats:
        return self._carry(points, [(leg.field, leg.target, leg.clock[::-1]) for leg in reversed(self.legs)])

    def _jacobian(self, points: Floats, until: float = 1.0) -> Floats:
        return self._carry(points, self._route(until), np.tile(np.eye(self.dim), (len(points), 1, 1)))

    def _route(self, until: float) -> list[tuple[MeshField, Mesh, Floats]]:
        """Each field on the way, the mesh where it is entered, and the times to step through."""
        begun = [leg for leg in self.legs if leg.clock[0] <= until]
        return [(leg.field, leg.source, np.unique(np.minimum(leg.clock, until))) for leg in begun]

    def _carry(self, points: Floats, route: list, jacobians: Floats | None = None) -> Floats:
        slack, lost = max(self.inner_frame.slack, self.domain.inner_frame.slack), np.zeros(len(points), bool)
        for field, entry, times in route:
            cells = entry.locator(points, slack)[0]
            lost |= cells < 0
            tracer = Tracer(field, np.maximum(cells, 0))
            points = np.where(lost[:, None], entry.points[entry.cells[0]].mean(axis=0), points)
            if jacobians is None:
                points = flow(tracer.velocity, times, points)
            else:
                points, jacobians = flow_with_jacobians(tracer.linearised, times, points, jacobians)
            points, slack = tracer.confined(times[-1], points), MAX_SLACK
        result = points if jacobians is None else jacobians
        result[lost] = np.nan
        return result

    def _to_arrays(self) -> Arrays:
        bodies = {
            "reference": self.reference.to_arrays(),
            "domain": self.domain.to_arrays(),
            "frame": self.inner_frame.to_arrays(),
        }
        return bodies | {"legs": {str(number): leg.to_arrays() for number, leg in enumerate(self.legs)}}

    @classmethod
    def _from_arrays(cls, arrays: Arrays) -> Self:
        legs = tuple(_Leg.from_arrays(arrays["legs"][str(number)]) for number in range(len(arrays["legs"])))
        reference, domain = (Domain.from_arrays(arrays[name]) for name in ("reference", "domain"))
        return cls(reference, domain, Frame.from_arrays(arrays["frame"]), legs)
