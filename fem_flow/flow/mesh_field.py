"""A finite element velocity on a moving mesh, as a field for the Runge–Kutta integrator."""

from dataclasses import dataclass

import numpy as np

from fem_flow.core.arrays import Floats, Ints
from fem_flow.core.matrices import spectral_norms
from fem_flow.fem.lagrange import LagrangeSpace
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.track import track

REACH = 1.0  # a polynomial serves this many cell heights beyond the boundary, where a stage of a step can fall
MAX_STRAIN = np.array([0.15, 0.4])  # for Δt‖∇v‖, in 99% of the cells and in all of them
MAX_BEND = 0.005  # for how far a vertex strays from a straight line in a step, in a domain of unit volume
MAX_SUBSTEPS = 8


@dataclass(frozen=True, eq=False)
class MeshField:
    """v = ∇u @ turn. The vertices' `positions` and the `controls` of u are given at `times`.

    Those are the ends and the middle of each slab. In between, both are quadratic in time.
    """

    space: LagrangeSpace
    turn: Floats
    times: Floats
    positions: Floats
    controls: Floats

    def mesh_at(self, time: float) -> Mesh:
        return Mesh(self.at(self.positions, time), self.space.topology)

    def at(self, table: Floats, time: float) -> Floats:
        """The row of `positions` or `controls` at any time."""
        first = 2 * min(max(int(self.times[::2].searchsorted(time)) - 1, 0), len(self.times) // 2 - 1)
        s = 2 * (time - self.times[first]) / (self.times[first + 2] - self.times[first])
        if abs(s - round(s)) < 1e-10:
            return table[first + round(s)]
        return np.tensordot([(s - 1) * (s - 2) / 2, s * (2 - s), s * (s - 1) / 2], table[first : first + 3], 1)

    def gradient_norms(self, row: int) -> Floats:
        """The largest ‖∇v‖ in each cell, at one of `times`."""
        hessians = self.space.corner_hessians(Mesh(self.positions[row], self.space.topology), self.controls[row])
        return spectral_norms(hessians).max(axis=1)

    def step_times(self) -> Floats:
        """Times for the integrator: each slab is one step, or several where the flow is fast."""
        times = [self.times[:1]]
        for middle in range(1, len(self.times), 2):
            start, end = self.times[middle - 1], self.times[middle + 1]
            strains = (end - start) * np.quantile(self.gradient_norms(middle), [0.99, 1])
            bend = abs(np.diff(self.positions[middle - 1 : middle + 2], 2, axis=0)).max() / 2
            steps = np.clip(np.ceil(max(*strains / MAX_STRAIN, np.sqrt(bend / MAX_BEND))), 1, MAX_SUBSTEPS)
            times.append(np.linspace(start, end, int(steps) + 1)[1:])
        return np.concatenate(times)


class Tracer:
    """The field as some particles see it. It remembers their `cells`, from which they are soon found again."""

    def __init__(self, field: MeshField, cells: Ints) -> None:
        self._field, self.cells = field, cells

    def velocity(self, time: float, points: Floats) -> Floats:
        return self._derivatives(time, points, False)[1] @ self._field.turn

    def linearised(self, time: float, points: Floats) -> tuple[Floats, Floats]:
        _, gradients, hessians = self._derivatives(time, points, True)
        turned = hessians.reshape(-1, points.shape[1]) @ self._field.turn
        return gradients @ self._field.turn, turned.reshape(hessians.shape).swapaxes(1, 2).copy()

    def _derivatives(self, time: float, points: Floats, second: bool) -> tuple[Floats, Floats, Floats]:
        field = self._field
        weights, slopes = track(field.space.topology, field.at(field.positions, time), points, self.cells)
        if weights.min(initial=0) < -REACH:
            weights = np.maximum(weights, -REACH)
            weights /= weights.sum(axis=1, keepdims=True)
        return field.space.derivatives(field.at(field.controls, time), self.cells, weights, slopes, second)
