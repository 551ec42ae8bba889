"""The exact map between two positions of a mesh: affine in each cell, after a shift that puts the volumes right."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fem_flow.core.arrays import Arrays, Floats, Ints
from fem_flow.core.matrices import cofactors, spectral_norms
from fem_flow.geometry.mesh.barycentric import interpolate_tangents
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.topology import Topology
from fem_flow.maps.shift.gates import Crossings
from fem_flow.maps.shift.shift import Shift

MARGIN = 1 + 1e-7  # for round-off in the norms


@dataclass(frozen=True, eq=False)
class CorrectedLeg:
    source: Mesh
    target: Mesh
    shift: Shift

    @classmethod
    def of(cls, source: Mesh, target: Mesh, fluxes: Floats | None = None, gates: Floats | None = None) -> CorrectedLeg:
        """With no `fluxes`, the cells must have the right volumes already."""
        fluxes = np.zeros(len(target.topology.inner_sides)) if fluxes is None else fluxes
        if gates is None:
            gates = Crossings(target.topology, target.points[target.cells], source.volumes).gates(fluxes)
        return cls(source, target, Shift(target.topology, source.volumes, fluxes, gates))

    def carry(self, cells: Ints, weights: Floats, backward: bool = False, tangents: Floats | None = None) -> None:
        self.shift.carry(cells, weights, backward, tangents)

    def jacobians(self, among: Ints | None = None) -> Iterator[tuple[Ints, Floats]]:
        """Of the affine pieces that start in these cells, or in any, a batch at a time, each with its cell."""
        for starts, ends, tangents in self.shift.pieces(self.source.gradients, among):
            yield starts, interpolate_tangents(self.target, ends, tangents)

    @cached_property
    def stretches(self) -> Floats:
        """For each cell, the largest norm of J over all the affine pieces that start in it."""
        return self._largest(spectral_norms)

    @cached_property
    def inverse_stretches(self) -> Floats:
        """The same for J's inverse. As det J = 1, that is the cofactor matrix, which in the plane has the same norm."""
        return self.stretches if self.target.dim == 2 else self._largest(lambda each: spectral_norms(cofactors(each)))

    def _largest(self, norms: Callable[[Floats], Floats]) -> Floats:
        largest = np.zeros(len(self.target.cells))
        for starts, jacobians in self.jacobians():
            largest[starts] = np.maximum(largest[starts], norms(jacobians))
        return largest * MARGIN

    def to_arrays(self) -> Arrays:
        meshes = {"cells": self.target.cells, "source": self.source.points, "target": self.target.points}
        return {**meshes, "fluxes": self.shift.fluxes, "gates": self.shift.gates}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> CorrectedLeg:
        topology = Topology(arrays["cells"])
        source, target = Mesh(arrays["source"], topology), Mesh(arrays["target"], topology)
        return cls.of(source, target, arrays["fluxes"], arrays["gates"])
