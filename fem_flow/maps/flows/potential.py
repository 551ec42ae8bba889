"""The paper's map: the flow of the potential velocity v = ∇h through the domains Ω_t."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fem_flow.core.arguments import checked_count, checked_time
from fem_flow.core.arrays import Arrays, Floats, Ints
from fem_flow.core.progress import report
from fem_flow.fem.flux import potential_flow, swept_volumes
from fem_flow.flow.transport import Transport
from fem_flow.geometry.bodies.convex import Ball
from fem_flow.geometry.domain.domain import Domain
from fem_flow.geometry.mesh.barycentric import interpolate
from fem_flow.geometry.mesh.locate import MAX_SLACK
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.maps.chain import ChainMap
from fem_flow.paths.path import DomainPath, as_path
from fem_flow.paths.segment import PathSegment


def potential_map(domain_or_path: Domain | DomainPath, cells: int | None = None, order: int = 1) -> Any:
    """The flow of a potential velocity along a path of domains; for a domain, along one from the ball to it.

    `cells` is about how many cells mesh a domain. Order 1 keeps volume to round-off on any shape. Orders 2 and 3
    follow the true flow more closely on smooth paths, and keep volume to their accuracy.
    """
    if checked_count("order", order, 3) > 1:
        from fem_flow.maps.flows.higher_order import smooth_potential_map

        is_path = isinstance(domain_or_path, DomainPath)  # it refuses a bare domain, so find no path for one
        return smooth_potential_map(as_path(domain_or_path, cells) if is_path else domain_or_path, order)
    path = as_path(domain_or_path, cells)
    return PotentialMap.of(
        path.reference, path.domain, path.inner_frame, tuple(map(FlowLeg.of, path.inner_segments)), "potential"
    )


@dataclass(frozen=True, eq=False)
class FlowLeg:
    """The flow along one segment of a path."""

    segment: PathSegment
    transport: Transport

    @classmethod
    def of(cls, segment: PathSegment, fluxes: Iterable[Floats] | None = None) -> FlowLeg:
        masses = np.array([segment.mesh(step).volumes for step in range(segment.steps + 1)])
        return cls(
            segment, Transport(segment.topology, masses, _relative_fluxes(segment) if fluxes is None else fluxes)
        )

    @cached_property
    def source(self) -> Mesh:
        return self.segment.mesh(0)

    @cached_property
    def target(self) -> Mesh:
        return self.segment.mesh(-1)

    def carry(self, cells: Ints, weights: Floats, backward: bool = False, tangents: Floats | None = None) -> None:
        self.transport.carry(cells, weights, backward, tangents)

    def to_arrays(self) -> Arrays:
        return {**self.segment.to_arrays(), "fluxes": self.transport.fluxes}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> FlowLeg:
        return cls.of(PathSegment.from_arrays(arrays), arrays["fluxes"])


class _StoppedLeg:
    """A leg that ends early. Points stay in their cells from slab to slab, since Ω_t may overlap itself."""

    def __init__(self, leg: FlowLeg, time: float) -> None:
        segment = leg.segment
        self._whole, self._slabs = leg.transport, int(np.searchsorted(segment.times, time, "right") - 1)
        self.source, self.target, self._rest = leg.source, segment.mesh(self._slabs), None
        if time > segment.times[self._slabs]:
            # A cell's true volume is not linear in time, so part of a slab needs fluxes of its own.
            positions = np.array([self.target.points, segment.mesh_at(time).points])
            self._rest = FlowLeg.of(
                PathSegment(segment.topology, np.array([segment.times[self._slabs], time]), positions)
            )
            self.target = self._rest.target

    def carry(self, cells: Ints, weights: Floats, backward: bool = False) -> None:
        if self._rest and backward:
            self._rest.carry(cells, weights, backward)
        self._whole.carry(cells, weights, backward, slabs=range(self._slabs))
        if self._rest and not backward:
            self._rest.carry(cells, weights)


def _relative_fluxes(segment: PathSegment) -> Iterator[Floats]:
    """For each slab, the volume that flows through each interior face less the volume that the face sweeps."""
    topology, flow = segment.topology, potential_flow(segment.topology)
    outer = np.flatnonzero(topology.twins < 0)
    for slab in range(segment.steps):
        report("Solving the Dirichlet problems", slab, segment.steps)
        before, after = segment.mesh(slab), segment.mesh(slab + 1)
        middle = before.moved((before.points + after.points) / 2)
        yield flow(middle, swept_volumes(before, after, outer)) - swept_volumes(before, after, topology.inner_sides)


class PotentialMap(ChainMap):
    """The order-1 flow. det J = 1 to round-off, but the velocity jumps along faces, so it has no Lipschitz bound."""

    kind = "potential"
    leg_type = FlowLeg
    reference: Ball | Domain

    @property
    def path(self) -> DomainPath:
        return DomainPath(tuple(leg.segment for leg in self.legs), self.inner_frame, self.reference, self.domain)

    def __call__(self, points: ArrayLike, t: float = 1.0) -> Floats:
        """Where points of the reference are at time t."""
        source, target = self._frames
        return self._apply(
            partial(self._forward, legs=self.legs_until(checked_time(t))), points, source, target.to_user
        )

    def trajectories(self, points: ArrayLike) -> Iterator[Floats]:
        """Where points of the reference are at each of `path.times` in turn, for the price of one call."""
        source, target = self._frames
        inner = self._apply(partial(self._forward, legs=()), points, source, np.asarray)
        yield self(points, 0)
        for leg in self.legs:
            cells, weights = leg.source.locator(inner, MAX_SLACK)
            for slab in range(leg.segment.steps):
                leg.transport.carry(cells, weights, slabs=range(slab, slab + 1))
                inner = interpolate(leg.segment.mesh(slab + 1), cells, weights)
                yield target.to_user(inner)

    def legs_until(self, time: float) -> list[Any]:
        """The legs of the map that stops at this time."""
        done = [leg for leg in self.legs if leg.segment.times[-1] <= time]
        return done if len(done) == len(self.legs) else [*done, _StoppedLeg(self.legs[len(done)], time)]
