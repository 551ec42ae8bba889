"""The paper's map: the flow of the potential velocity v = ∇h through the domains Ω_t."""

from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arguments import checked_count, checked_time
from fem_flow.core.arrays import Arrays, Floats
from fem_flow.core.errors import InputError
from fem_flow.core.matrices import spectral_norms
from fem_flow.fem.lagrange import LagrangeSpace, checked_order
from fem_flow.fem.potential import Potential
from fem_flow.fem.problems import NeumannFlow, StreamFlow, boundary_outflows, potential_flow
from fem_flow.geometry.bodies.convex import Ball
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.mesh.barycentric import interpolate
from fem_flow.geometry.mesh.locate import MAX_SLACK
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.probes import probe_points
from fem_flow.maps.chain import ChainMap
from fem_flow.maps.flows.base import FlowMap
from fem_flow.maps.flows.higher_order import RungeKuttaLeg
from fem_flow.maps.flows.legs import FlowLeg
from fem_flow.maps.flows.regularity import PROBES, Regularity, clear_of_rim
from fem_flow.maps.verify import without_pleats
from fem_flow.paths.path import DomainPath, as_path
from fem_flow.paths.spline import finely_divided

ONLY_GIVEN_PATHS = (
    "Order 3 needs a path that is smooth in time, from DomainPath.from_boundary or from_dirichlet. On a path that is "
    "found from its target, use order=2, which is exact in volume."
)


def potential_map(domain_or_path: Domain | DomainPath, cells: int | None = None, order: int = 2) -> PotentialMap:
    """The flow of a potential velocity along a path of domains.

    Args:
        domain_or_path: A path, or a connected domain, to which a path from the ball is then found.
        cells: About how many cells mesh a domain. A path has its meshes already.
        order: Of the potential's elements. Orders 1 and 2 keep volume to round-off on any shape, and 1 is quicker but
            ragged. Order 3 is for a smooth plane path of your own, and keeps volume only to its accuracy.
    """
    if checked_count("order", order, 3) == 3:
        if not (isinstance(domain_or_path, DomainPath) and isinstance(domain_or_path.reference, Domain)):
            raise InputError(ONLY_GIVEN_PATHS)
        checked_order(domain_or_path.domain.dim, order)
    # On a steered path the fluid crosses faces slowly, which magnifies the jumps of an order-1 velocity.
    path = as_path(domain_or_path, cells, steer=order > 1)
    ends, route = (path.reference, path.domain, path.inner_frame), f"order {order}; {path.route}"
    if order == 3:
        return RungeKuttaMap.of(*ends, [RungeKuttaLeg.solved(each, order) for each in path.inner_segments], route)
    # A path that was found is the motion itself. One that was given only samples a smooth motion.
    sampled = order == 2 and isinstance(path.reference, Domain)
    # Smoothing pays where the fluid nearly moves with the mesh. In the plane, ψ's jumps are small already.
    smoothed = order == 2 and not sampled and path.domain.dim == 3
    legs = [
        FlowLeg.solved(each, finely_divided(each) if sampled else each, order, smoothed) for each in path.inner_segments
    ]
    g = PotentialMap.of(*ends, legs, route)
    return without_pleats(g) if g.dim == 3 and isinstance(g.reference, Ball) else g


class PotentialMap(FlowMap, ChainMap):
    """What `potential_map` gives. The true flow is not Lipschitz at a corner, so its stretch is only measured."""

    kind = "potential"
    leg_type: ClassVar[type] = FlowLeg
    reference: Ball | Domain
    legs: tuple[FlowLeg | RungeKuttaLeg, ...]

    @property
    def order(self) -> int:
        """Of the potential's elements."""
        return self.legs[0].order

    @property
    def path(self) -> DomainPath:
        """The domains Ω_t."""
        segments, route = tuple(leg.segment for leg in self.legs), self.route.partition("; ")[2] or self.route
        return DomainPath(segments, self.inner_frame, self.reference, self.domain, route=route)

    def trajectories(self, points: ArrayLike) -> Iterator[Floats]:
        """Where points are at each of `path.times` in turn, for the price of one call.

        Args:
            points: (…, dim), in the reference.
        """
        inner = self._apply(self.stopped(0.0)._forward, points, self.reference_frame, np.asarray)
        shape, inner = inner.shape, inner.reshape(-1, self.dim)
        yield self.inner_frame.to_user(inner).reshape(shape)
        for leg in self.legs:
            cells, weights = leg.source.locator(inner, MAX_SLACK)
            for step in leg.steps():
                step.carry(cells, weights)
                inner = interpolate(step.target, cells, weights)
                yield self.inner_frame.to_user(inner).reshape(shape)

    def potential(self, t: float) -> Potential:
        """The `Potential` h on the mesh of Ω_t, with mean zero. Where Ω_t overlaps itself, it gives one sheet.

        Args:
            t: A time from 0 to 1.
        """
        mesh, moves = self._motion(checked_time(t))
        return self.solved(NeumannFlow(LagrangeSpace(mesh.topology, self.order)), mesh, moves)

    def velocity(self, points: ArrayLike, t: float) -> Floats:
        """v = ∇h at `points` of Ω_t, at the time `t`. Within one loop in the plane it comes from h's conjugate."""
        mesh, moves = self._motion(checked_time(t))
        flow = potential_flow(LagrangeSpace(mesh.topology, self.order))
        return self.solved(flow, mesh, moves).gradient(points) @ flow.turn

    @cached_property
    def regularity(self) -> Regularity:
        legs, probes = self.quadratic_legs, probe_points(self.reference, PROBES)
        clear = [clear_of_rim(leg.target) for leg in legs]
        norms = [
            spectral_norms(leg.velocities(slab)[1][cells]).max()
            for leg, cells in zip(legs, clear, strict=True)
            for slab in range(leg.fine.steps)
        ]
        durations = np.concatenate([np.diff(leg.fine.times) for leg in legs])
        ends = self.inner_mesh.locator(self.inner_frame.to_inner(self(probes)), MAX_SLACK)[0]
        # The stretch is taken further in, so that its probes have kept to the cells where ∇v was seen.
        deep = clear_of_rim(self.inner_mesh, inner=True)
        return Regularity.measured(self, probes, durations, np.array(norms), deep[ends])

    # The rest is for the package itself.

    def stopped(self, time: float) -> ChainMap:
        if time == 1:
            return self
        if (last := self.__dict__.get("_last_stop", (None,)))[0] != time:  # a stop within a slab takes a solve
            number = self.leg_number(time)
            legs = (*self.legs[:number], self.legs[number].until(time))
            last = self.__dict__["_last_stop"] = (
                time,
                ChainMap(self.reference, self.domain, self.inner_frame, legs, self.cone, self.route),
            )
        return last[1]

    def leg_number(self, time: float) -> int:
        """Of the leg that holds this time; at a remeshing, the one that ends there."""
        return sum(leg.segment.times[-1] < time for leg in self.legs)

    def solved(self, flow: NeumannFlow | StreamFlow, mesh: Mesh, velocities: Floats) -> Potential:
        """h or ψ, for a mesh whose vertices move at these velocities."""
        values = flow.space.without_mean(mesh, flow(mesh, boundary_outflows(mesh, velocities)))
        return Potential(mesh, self.inner_frame, flow.space, self.inner_frame.scale**2 * values)

    @cached_property
    def quadratic_legs(self) -> list[FlowLeg]:
        """The flow at order 2, from which ∇v is measured: at order 1 a velocity has no true gradient."""
        return [
            leg if isinstance(leg, FlowLeg) and leg.order == 2 else FlowLeg.solved(leg.segment, leg.segment, 2)
            for leg in self.legs
        ]

    def _motion(self, time: float) -> tuple[Mesh, Floats]:
        return self.legs[self.leg_number(time)].motion(time)

    def _to_arrays(self) -> Arrays:
        return super()._to_arrays() | {"order": np.array(self.order)}


class RungeKuttaMap(PotentialMap):
    """Volume is kept to the method's accuracy, which `regularity` measures."""

    kind = "smooth"
    leg_type = RungeKuttaLeg
    allowed_error = 0.05

    def _to_arrays(self) -> Arrays:
        arrays = super()._to_arrays()
        return arrays | {"reference": arrays["reference"]["domain"]}

    @classmethod
    def _from_arrays(cls, arrays: Arrays) -> Self:
        return super()._from_arrays(arrays | {"reference": {"domain": arrays["reference"]}})
