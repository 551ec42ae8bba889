"""The potential flow along one segment of a smooth path, by Runge–Kutta. It serves cubic potentials."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from fem_flow.core.arrays import Arrays, Floats, Ints
from fem_flow.core.progress import report
from fem_flow.fem.lagrange import LagrangeSpace
from fem_flow.fem.problems import boundary_outflows, potential_flow
from fem_flow.flow.mesh_field import MeshField, Tracer
from fem_flow.flow.runge_kutta import flow, flow_with_jacobians
from fem_flow.geometry.mesh.barycentric import interpolate, interpolate_tangents
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology
from fem_flow.geometry.mesh.track import track
from fem_flow.paths.segment import PathSegment
from fem_flow.paths.spline import smooth_motion


@dataclass(frozen=True, eq=False)
class RungeKuttaLeg:
    """The velocity along one segment, and the `clock` times between which the integrator steps."""

    field: MeshField
    clock: Floats

    @classmethod
    def solved(cls, segment: PathSegment, order: int) -> RungeKuttaLeg:
        space = LagrangeSpace(segment.topology, order)
        solve, (times, positions, velocities) = potential_flow(space), smooth_motion(segment)
        controls = np.empty((len(times), space.size))
        for row, time in enumerate(times):
            report("Solving for the potentials", int(100 * time), 100)
            mesh = Mesh(positions[row], segment.topology)
            controls[row] = space.controls(solve(mesh, boundary_outflows(mesh, velocities[row])))
        field = MeshField(space, solve.turn, times, positions, controls)
        return cls(field, field.step_times())

    @property
    def order(self) -> int:
        return self.field.space.order

    @cached_property
    def segment(self) -> PathSegment:
        return PathSegment(self.field.space.topology, self.field.times[::2], self.field.positions[::2])

    @cached_property
    def source(self) -> Mesh:
        return self.field.mesh_at(self.clock[0])

    @cached_property
    def target(self) -> Mesh:
        return self.field.mesh_at(self.clock[-1])

    def carry(self, cells: Ints, weights: Floats, backward: bool = False, tangents: Floats | None = None) -> None:
        """A point that the integrator's error puts outside ends on the boundary."""
        start, end = (self.target, self.source) if backward else (self.source, self.target)
        inside, times = np.flatnonzero(cells >= 0), self.clock[::-1] if backward else self.clock
        tracer = Tracer(self.field, cells[inside])
        points = interpolate(start, tracer.cells, weights[inside])
        if tangents is None:
            points = flow(tracer.velocity, times, points)
        else:
            jacobians = interpolate_tangents(start, tracer.cells, tangents[inside])
            points, jacobians = flow_with_jacobians(tracer.linearised, times, points, jacobians)
        found, slopes = track(end.topology, end.points, points, tracer.cells)
        cells[inside], weights[inside] = tracer.cells, found.clip(0) / found.clip(0).sum(axis=1, keepdims=True)
        if tangents is not None:
            tangents[inside] = slopes @ jacobians

    def steps(self) -> Iterator[RungeKuttaLeg]:
        for start, end in pairwise(self.segment.times):
            yield replace(self, clock=self.clock[(start <= self.clock) & (self.clock <= end)])

    def until(self, time: float) -> RungeKuttaLeg:
        return replace(self, clock=np.unique(np.minimum(self.clock, time)))

    def motion(self, time: float) -> tuple[Mesh, Floats]:
        return self.field.mesh_at(time), self.field.at(self._velocities, time)

    @cached_property
    def _velocities(self) -> Floats:
        return smooth_motion(self.segment)[2]

    def to_arrays(self) -> Arrays:
        field, space = self.field, self.field.space
        arrays = {"turn": field.turn, "times": field.times, "positions": field.positions, "controls": field.controls}
        return arrays | {"cells": space.topology.cells, "dofs": space.dofs, "order": space.order, "clock": self.clock}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> RungeKuttaLeg:
        space = LagrangeSpace(Topology(arrays["cells"]), int(arrays["order"]))
        controls = np.empty_like(arrays["controls"])
        controls[:, space.dofs] = arrays["controls"][:, arrays["dofs"]]  # another scikit-fem may number them otherwise
        return cls(MeshField(space, arrays["turn"], arrays["times"], arrays["positions"], controls), arrays["clock"])
