"""Projected Newton steps on an elastic energy, with the boundary held by walls."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError
from fem_flow.embedding.elasticity.constraints import BoundaryConstraint
from fem_flow.embedding.elasticity.energy import Elasticity, Strain
from fem_flow.fem.assembly import Pattern
from fem_flow.fem.solver import Cholesky
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.motion import safe_share

Solve = Callable[[Floats], Floats]


class Newton:
    """Steps for one mesh and one set of walls, under any energy."""

    def __init__(self, rest: Mesh, pattern: Pattern, walls: BoundaryConstraint) -> None:
        self.rest, self.pattern, self.walls = rest, pattern, walls
        rows = np.repeat(np.arange(pattern.size), np.diff(pattern.starts))
        self._diagonal = np.flatnonzero(rows == pattern.columns)
        self._touched = np.flatnonzero(np.isin(rows, walls.held) | np.isin(pattern.columns, walls.held))
        # For each block at a wall, its row and column as places in `held`, or -1.
        places = np.full(pattern.size, -1)
        places[walls.held] = np.arange(len(walls.held))
        self._ends = places[rows[self._touched]], places[pattern.columns[self._touched]]
        self._factor: Cholesky | None = None
        self._scalar = self.matrix(np.arange(len(rows) * rest.dim**2).reshape(-1, rest.dim, rest.dim)).tocsr()

    def matrix(self, blocks: np.ndarray) -> sparse.bsr_array:
        return sparse.bsr_array((blocks, self.pattern.columns, self.pattern.starts))

    def inverse(self, points: Floats, gradient: Floats, blocks: Floats, damping: Floats | float = 0.0) -> Solve:
        """From forces to the displacement along the walls that they cause, under this Hessian plus `damping`."""
        dim, held = self.rest.dim, self.walls.held
        identity, normals = np.eye(dim), self.walls.normals(points)
        along = np.concatenate([identity - normals, identity[None]])
        blocks = blocks.copy()
        stiffness, extra = np.einsum("vaa->v", blocks.take(self._diagonal, axis=0)), np.zeros(len(points)) + damping
        extra[held] += self.walls.bending(points, gradient)
        self._add_to_diagonal(blocks, extra)
        blocks[self._touched] = along[self._ends[0]] @ blocks.take(self._touched, axis=0) @ along[self._ends[1]]
        blocks[self._diagonal[held]] += stiffness[held, None, None] * normals
        factor = self._factored(blocks, stiffness)

        def project(vectors: Floats) -> Floats:
            vectors[held] = np.einsum("vab,vb->va", along[:-1], vectors[held])
            return vectors

        return lambda forces: project(factor(project(forces.copy()).ravel()).reshape(forces.shape))

    def step(self, energy: Elasticity, state: Strain) -> tuple[Strain, float]:
        """The state after one step, and the share of the energy that a full step promised to remove."""
        gradient, blocks = energy.derivatives(state)
        solve = self.inverse(state.points, gradient, blocks)
        direction = solve(-gradient)
        if (mode := self.walls.reshaping(state.points)) is not None:
            # Let the mesh settle under the walls' motion, which makes that conjugate to all other directions.
            hessian = self.matrix(blocks)
            mode = mode - solve((hessian @ mode.ravel()).reshape(mode.shape))
            direction -= mode * np.vdot(gradient, mode) / np.vdot(mode, hessian @ mode.ravel())
        promise = -float(np.vdot(gradient, direction)) / 2
        return self.search(energy, state, direction), promise

    def free_step(self, energy: Elasticity, state: Strain) -> Strain:
        """A step with no walls, cut short so that no cell turns over on the straight way to its end."""
        now = self.rest.moved(state.points)
        gradient, blocks = energy.derivatives(state)
        direction = self.inverse(state.points, gradient, blocks, 1e-7 * now.vertex_volumes)(-gradient)
        reach = 4 * safe_share(now, 4 * direction)
        return self.search(energy, state, min(reach, 1) * direction, max(reach, 1))

    def search(self, energy: Elasticity, state: Strain, direction: Floats, longest: float = 64) -> Strain:
        """Search along a direction, from length 1: back until the energy falls, or on while it does."""
        best, lowest, length, factor = state, energy.value(state), 1.0, 2.0
        while 1e-9 < length <= longest:
            trial = Strain.of(self.rest, self.walls.retract(state.points, length * direction))
            value = energy.value(trial)
            if value < lowest:
                best, lowest, gain = trial, value, lowest - value
                if gain < 0.03:
                    break
            elif best is not state:
                break
            else:
                factor = 0.5
            length *= factor
        return best

    def relax(self, energy: Elasticity, state: Strain, tolerance: float, most: int) -> Strain:
        """Step until no more than this share of the energy is left to remove."""
        for _ in range(most):
            before, (state, promise) = state, self.step(energy, state)
            if promise < tolerance or state is before:
                break
        return state

    def _add_to_diagonal(self, blocks: Floats, values: Floats) -> None:
        for axis in range(self.rest.dim):
            blocks[:, axis, axis][self._diagonal] += values

    def _factored(self, blocks: Floats, stiffness: Floats) -> Cholesky:
        # Rigid motions cost nothing, and stiffnesses span many decades, so the diagonal needs a lift.
        for lift in 1e-13 * 1000.0 ** np.arange(5):
            self._add_to_diagonal(blocks, lift * stiffness)
            entries = blocks.take(self._scalar.data)
            try:
                if self._factor is None:
                    self._factor = Cholesky(sparse.csr_array((entries, self._scalar.indices, self._scalar.indptr)))
                else:
                    self._factor.refactor(entries)
                return self._factor
            except ConvergenceError:
                continue
        raise ConvergenceError("The embedding's stiffness matrix is singular. Simplify the shape's thinnest features.")
