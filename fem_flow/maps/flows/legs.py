"""The potential flow along one segment of a path, with volume kept to round-off."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from fem_flow.core.arrays import Arrays, Floats, Ints
from fem_flow.core.progress import report
from fem_flow.fem.flux import SlabFluxes
from fem_flow.flow.transport import Transport, limited
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.maps.chain import Leg
from fem_flow.paths.segment import PathSegment


@dataclass(frozen=True, eq=False)
class FlowLeg:
    """`fine` has the slabs that points go through. The path's own steps are those of its steps that are `shown`."""

    fine: PathSegment
    transport: Transport
    shown: Ints
    smoothed: bool

    @classmethod
    def solved(cls, segment: PathSegment, fine: PathSegment, order: int, smoothed: bool = False) -> FlowLeg:
        fluxes = _fluxes(fine, SlabFluxes(fine.topology, order, smoothed))
        return cls.of(fine, fluxes, fine.times.searchsorted(segment.times), smoothed)

    @classmethod
    def of(cls, fine: PathSegment, fluxes: Iterable[Floats], shown: Ints, smoothed: bool) -> FlowLeg:
        masses = np.array([fine.mesh(step).volumes for step in range(fine.steps + 1)])
        return cls(fine, Transport(fine.topology, masses, fluxes), shown, smoothed)

    @property
    def order(self) -> int:
        return self.transport.order

    @cached_property
    def segment(self) -> PathSegment:
        return self.fine.at_steps(self.shown)

    @cached_property
    def source(self) -> Mesh:
        return self.fine.mesh(0)

    @cached_property
    def target(self) -> Mesh:
        return self.fine.mesh(-1)

    def carry(self, cells: Ints, weights: Floats, backward: bool = False, tangents: Floats | None = None) -> None:
        self.transport.carry(cells, weights, backward, tangents)

    def steps(self) -> Iterator[Leg]:
        """The legs from each of the path's times to the next."""
        return (_Slabs(self, range(first, last)) for first, last in pairwise(self.shown))

    def until(self, time: float) -> Leg:
        fine, whole = self.fine, int(self.fine.times.searchsorted(time, "right") - 1)
        done = _Slabs(self, range(whole))
        if time == fine.times[whole]:
            return done
        # A cell's true volume is not linear in time, so part of a slab needs fluxes of its own.
        positions = np.array([fine.positions[whole], fine.mesh_at(time).points])
        rest = PathSegment(fine.topology, np.array([fine.times[whole], time]), positions)
        return replace(done, rest=FlowLeg.solved(rest, rest, self.order, self.smoothed))

    def motion(self, time: float) -> tuple[Mesh, Floats]:
        """The mesh at this time, and the velocities of its vertices."""
        return self.fine.mesh_at(time), self.fine.velocities_at(time)

    def velocities(self, slab: int) -> tuple[Floats, Floats]:
        """In the middle of a slab of `fine`, at order 2: v (cells, corners, dim) and ∇v (cells, dim, dim)."""
        before, after = self.fine.positions[slab : slab + 2]
        middle = self.source.moved((before + after) / 2)
        shifts = (after - before)[middle.cells] + self.transport.corner_shifts(slab, middle)
        velocities = shifts / np.diff(self.fine.times)[slab]
        return velocities, (velocities - velocities[:, :1]).swapaxes(1, 2) @ middle.gradients

    def to_arrays(self) -> Arrays:
        return {
            **self.fine.to_arrays(),
            "fluxes": self.transport.fluxes,
            "shown": self.shown,
            "smoothed": self.smoothed,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> FlowLeg:
        fine = PathSegment.from_arrays(arrays)
        return cls.of(
            fine, arrays["fluxes"], arrays.get("shown", np.arange(fine.steps + 1)), bool(arrays.get("smoothed"))
        )


@dataclass(frozen=True, eq=False)
class _Slabs:
    """Some slabs of a leg, and the `rest` of the way. Points stay in their cells, since Ω_t may overlap itself."""

    leg: FlowLeg
    slabs: range
    rest: FlowLeg | None = None

    @cached_property
    def source(self) -> Mesh:
        return self.leg.fine.mesh(self.slabs.start) if self.slabs.start else self.leg.source

    @cached_property
    def target(self) -> Mesh:
        return self.rest.target if self.rest else self.leg.fine.mesh(self.slabs.stop)

    def carry(self, cells: Ints, weights: Floats, backward: bool = False, tangents: Floats | None = None) -> None:
        if self.rest and backward:
            self.rest.carry(cells, weights, backward, tangents)
        self.leg.transport.carry(cells, weights, backward, tangents, self.slabs)
        if self.rest and not backward:
            self.rest.carry(cells, weights, backward, tangents)


def _fluxes(segment: PathSegment, solve: SlabFluxes) -> Iterator[Floats]:
    for slab in range(segment.steps):
        report("Solving for the potentials", slab, segment.steps)
        before, after = segment.mesh(slab), segment.mesh(slab + 1)
        fluxes = solve(before, after)
        # In the plane, a smooth ψ keeps needles in step with their neighbours, and a limit would make them ragged.
        is_tilted_solid = before.dim == 3 and fluxes.ndim == 2
        yield limited(before.moved((before.points + after.points) / 2), fluxes) if is_tilted_solid else fluxes
