"""Projected Newton steps on an elastic energy, with the boundary held by a constraint."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError
from fem_flow.core.jit.compiled import axes
from fem_flow.embedding.elasticity import kernels
from fem_flow.embedding.elasticity.constraints import BoundaryConstraint
from fem_flow.embedding.elasticity.energy import Elasticity, Strain
from fem_flow.fem.assembly import Pattern
from fem_flow.fem.solver import Cholesky
from fem_flow.geometry.mesh.mesh import Mesh
from fem_flow.geometry.mesh.motion import safe_share

# Rigid motions cost nothing, and stiffnesses span many decades, so the diagonal is raised by the first of these shares
# at which the matrix can be factored.
LIFTS = 1e-13 * 1000.0 ** np.arange(5)
FREE_DAMPING = 1e-7  # per unit of volume: it holds a free mesh in place, and is too weak to bend the step
SHORTEST, LONGEST = 1e-9, 64.0  # multiples of a step. On an exponential, Newton's step is far too short.
SMALL_GAIN = 0.03  # of the log energy: once a step gains less, a search along it is not worth another evaluation

Solve = Callable[[Floats], Floats]


class Newton:
    """Steps for one mesh and one constraint, under any energy."""

    def __init__(self, rest: Mesh, pattern: Pattern, constraint: BoundaryConstraint) -> None:
        self.rest, self.pattern, self.constraint = rest, pattern, constraint
        rows = np.repeat(np.arange(pattern.size), np.diff(pattern.starts))
        self._diagonal = np.flatnonzero(rows == pattern.columns)
        places = np.full(pattern.size, -1)
        places[constraint.held] = np.arange(len(constraint.held))
        touched = np.flatnonzero((places[rows] >= 0) | (places[pattern.columns] >= 0))
        # Each block of a held vertex, with its row and column as places in `held`, or -1.
        self._touched = touched, places[rows[touched]], places[pattern.columns[touched]]
        self._factor: Cholesky | None = None
        # Its entries say where each stands among the blocks.
        self.scalar_pattern = self.matrix(np.arange(len(rows) * rest.dim**2).reshape(-1, rest.dim, rest.dim)).tocsr()

    def matrix(self, blocks: np.ndarray) -> sparse.bsr_array:
        return sparse.bsr_array((blocks, self.pattern.columns, self.pattern.starts))

    def constrained(
        self, points: Floats, gradient: Floats, blocks: Floats, damping: Floats | float = 0.0, lift: float = LIFTS[0]
    ) -> Floats:
        """The Hessian plus `damping`, for motions along the constraint, as the entries of `scalar_pattern`."""
        dim, held = self.rest.dim, self.constraint.held
        identity, normals = np.eye(dim), self.constraint.normals(points)
        blocks = blocks.copy()
        stiffness = np.einsum("vaa->v", blocks.take(self._diagonal, axis=0))
        extra = damping + lift * stiffness
        extra[held] += self.constraint.bending(points, gradient)
        for axis in range(dim):
            blocks[:, axis, axis][self._diagonal] += extra
        kernels.project(axes(dim), blocks, *self._touched, np.concatenate([identity - normals, identity[None]]))
        blocks[self._diagonal[held]] += stiffness[held, None, None] * normals
        return blocks.take(self.scalar_pattern.data)

    def projection(self, points: Floats) -> Solve:
        """From vectors at the vertices to their parts along the constraint."""
        held, normals = self.constraint.held, self.constraint.normals(points)

        def project(vectors: Floats) -> Floats:
            vectors, own = vectors.copy(), vectors.take(held, axis=0)
            vectors[held] = own - np.einsum("vab,vb->va", normals, own)
            return vectors

        return project

    def inverse(self, points: Floats, gradient: Floats, blocks: Floats, damping: Floats | float = 0.0) -> Solve:
        """From forces to the displacement along the constraint that they cause, under this Hessian plus `damping`."""
        project, pattern = self.projection(points), self.scalar_pattern
        for lift in LIFTS:
            entries = self.constrained(points, gradient, blocks, damping, lift)
            try:
                if self._factor is None:
                    self._factor = Cholesky(sparse.csr_array((entries, pattern.indices, pattern.indptr)))
                else:
                    self._factor.refactor(entries)
            except ConvergenceError:
                continue
            factor = self._factor
            return lambda forces: project(factor(project(forces).ravel()).reshape(forces.shape))
        raise ConvergenceError("The embedding's stiffness matrix is singular. Simplify the shape's thinnest features.")

    def step(self, energy: Elasticity, state: Strain) -> tuple[Strain, float]:
        """The state after one step, and the share of the energy that a full step promised to remove."""
        # Beside one crushed cell all others are soft, and a tension would throw them about.
        braces = np.maximum(energy.shortfalls(state), 1) if energy.tension else 1.0
        gradient, blocks = energy.derivatives(state, braces)
        solve, hessian = self.inverse(state.points, gradient, blocks), self.matrix(blocks)

        def settled(motion: Floats) -> Floats:
            """A motion of the boundary, with the mesh's response to it."""
            return motion - solve((hessian @ motion.ravel()).reshape(motion.shape))

        direction = solve(-gradient)
        if (mode := self.constraint.reshaping(state.points)) is not None:
            mode = settled(mode)  # which makes it conjugate to all other directions
            direction -= mode * np.vdot(gradient, mode) / np.vdot(mode, hessian @ mode.ravel())
        # The inside follows the boundary round its curve. If it did not, thin cells there would allow only tiny steps.
        bend = settled(self.constraint.curving(state.points, direction))
        return self.search(energy, state, direction, bend=bend), -float(np.vdot(gradient, direction)) / 2

    def free_step(self, energy: Elasticity, state: Strain) -> Strain:
        """A step with no constraint, cut short so that no cell turns over on the straight way to its end."""
        now = self.rest.moved(state.points)
        gradient, blocks = energy.derivatives(state)
        direction = self.inverse(state.points, gradient, blocks, FREE_DAMPING * now.vertex_volumes)(-gradient)
        reach = 4 * safe_share(now, 4 * direction)
        return self.search(energy, state, min(reach, 1) * direction, max(reach, 1))

    def along(self, state: Strain, direction: Floats, bend: Floats | float, length: float) -> Strain:
        """The state at this length along a parabola."""
        return Strain.of(self.rest, self.constraint.retract(state.points, length * direction + length**2 * bend))

    def search(
        self, energy: Elasticity, state: Strain, direction: Floats, longest: float = LONGEST, bend: Floats | float = 0.0
    ) -> Strain:
        """Search along a direction, from length 1: back until the energy falls, or on while it does."""
        best, lowest, length, factor = state, energy.value(state), 1.0, 2.0
        while SHORTEST < length <= longest:
            trial = self.along(state, direction, bend, length)
            value = energy.value(trial)
            if value < lowest:
                best, lowest, gain = trial, value, lowest - value
                if gain < SMALL_GAIN:
                    break
            elif best is not state:
                break
            else:
                factor = 0.5
            length *= factor
        return best

    def relax(self, energy: Elasticity, state: Strain, tolerance: float, most: int) -> tuple[Strain, bool]:
        """Step until no more than this share of the energy is left to remove. True if `most` steps were too few."""
        for _ in range(most):
            before, (state, promise) = state, self.step(energy, state)
            if promise < tolerance or state is before:
                return state, False
        return state, True
