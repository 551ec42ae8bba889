"""Poisson's equation in a Lagrange space, solved again and again as the vertices move."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

from fem_flow.core.arrays import Floats, Ints
from fem_flow.fem.assembly import Pattern
from fem_flow.fem.lagrange import LagrangeSpace
from fem_flow.fem.solver import Cholesky
from fem_flow.geometry.mesh.mesh import Mesh

TOLERANCE = 1e-10  # on the residual of conjugate gradients
MAX_ITERATIONS = 16  # past which a new factor is cheaper


class Poisson:
    """Keeps the pattern and the symbolic factorisation for one space and one set of `fixed` degrees of freedom.

    Quadratic tetrahedra fill in so much that an earlier factor is kept too, as a preconditioner, while it serves.
    """

    def __init__(self, space: LagrangeSpace, fixed: Ints) -> None:
        self.space, self.fixed = space, fixed
        self._free = np.ones(space.size, bool)
        self._free[fixed] = False
        self._pattern = Pattern(np.where(self._free, self._free.cumsum() - 1, -1)[space.dofs])
        # Fixed values reach the other equations through these cells alone.
        self._rim = np.flatnonzero(~self._free[space.dofs].all(axis=1))
        self._factor: Cholesky | None = None
        self._unfactored: csr_array | None = None
        self._last = np.zeros(self._free.sum())

    def factor(self, mesh: Mesh, conductivity: Floats | None = None) -> None:
        """Assemble and factor ∫ κ ∇u·∇φ on this position of the mesh, with κ constant in each cell."""
        stiffness = self.space.stiffness(mesh)
        if conductivity is not None:
            stiffness *= conductivity[:, None, None]
        self._rim_stiffness = stiffness[self._rim]
        if self._factor and self.space.dim == 3 and self.space.order > 1:
            self._unfactored = self._pattern.matrix(stiffness)
        elif self._factor:
            self._factor.refactor(self._pattern.matrix(stiffness).data)
        elif self._free.any():
            self._factor = Cholesky(self._pattern.matrix(stiffness))

    def solve(self, values: Floats, load: Floats | None = None) -> Floats:
        """The u that takes these `values` at `fixed`, with ∫ κ ∇u·∇φᵢ = loadᵢ for every other i."""
        solution = np.zeros(self.space.size)
        solution[self.fixed] = values
        if self._factor:
            lifted = self._along_rim(solution)
            solution[self._free] = self._solve_free(
                self._factor, (-lifted if load is None else load - lifted)[self._free]
            )
        return solution

    def reactions(self, solution: Floats) -> Floats:
        """∫ κ ∇u·∇φᵢ, for fixed i, and 0 elsewhere. For a harmonic u that is ∮ κ ∂u/∂n φᵢ."""
        return self._along_rim(solution) * ~self._free

    def _solve_free(self, factor: Cholesky, load: Floats) -> Floats:
        if (matrix := self._unfactored) is not None:
            earlier = LinearOperator(matrix.shape, factor, dtype=np.float64)
            self._last, failed = cg(matrix, load, self._last, rtol=TOLERANCE, maxiter=MAX_ITERATIONS, M=earlier)
            if not failed:
                return self._last
            factor.refactor(matrix.data)
            self._unfactored = None
        self._last = factor(load)
        return self._last

    def _along_rim(self, function: Floats) -> Floats:
        dofs = self.space.dofs[self._rim]
        products = np.einsum("cij,cj->ci", self._rim_stiffness, function[dofs])
        return self.space.summed(dofs, products)
