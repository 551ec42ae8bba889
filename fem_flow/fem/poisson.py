"""Poisson's equation in a finite element space, solved again and again as the vertices move."""

from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from fem_flow.core.arrays import Floats, Ints
from fem_flow.fem.assembly import Pattern
from fem_flow.fem.lagrange import LagrangeSpace
from fem_flow.fem.solver import Cholesky, TwoLevel
from fem_flow.geometry.mesh.mesh import Mesh

EXACT = 1e-13  # a tolerance at which iterating is as good as factoring


class Space(Protocol):
    """Finite elements, as far as the solver needs them."""

    @property
    def dofs(self) -> Ints:
        """(cells, nodes)."""

    @property
    def size(self) -> int: ...

    @property
    def boundary_dofs(self) -> Ints: ...

    def stiffness(self, mesh: Mesh) -> Floats:
        """(cells, nodes, nodes): the element matrices of `forms.laplace`."""


class Poisson:
    """Keeps the pattern and the symbolic factorisation for one space and one set of `fixed` degrees of freedom.

    Quadratic tetrahedra fill in so much that only their linear part is factored, and the rest iterated to `tolerance`.
    """

    def __init__(self, space: Space, fixed: Ints, tolerance: float = EXACT) -> None:
        self.space, self.fixed, self._tolerance = space, fixed, tolerance
        self._free = np.ones(space.size, bool)
        self._free[fixed] = False
        self._pattern = Pattern(np.where(self._free, self._free.cumsum() - 1, -1)[space.dofs])
        # Fixed values reach the other equations through these cells alone.
        self._rim = np.flatnonzero(~self._free[space.dofs].all(axis=1))
        self._solver: Cholesky | TwoLevel | None = None

    def factor(self, mesh: Mesh, conductivity: Floats | None = None) -> None:
        """Assemble and factor ∫ κ ∇u·∇φ on this position of the mesh, with κ constant in each cell."""
        stiffness = self.space.stiffness(mesh)
        if conductivity is not None:
            stiffness *= conductivity[:, None, None]
        self._rim_stiffness, matrix = stiffness[self._rim], self._pattern.matrix(stiffness)
        if self._solver:
            self._solver.refactor(matrix.data)
        elif (hats := self._coarse_space()) is not None:
            self._solver = TwoLevel(matrix, hats, self._tolerance)
        elif self._free.any():
            self._solver = Cholesky(matrix)

    def solve(self, values: Floats, load: Floats | None = None) -> Floats:
        """The u that takes these `values` at `fixed`, with ∫ κ ∇u·∇φᵢ = loadᵢ for every other i."""
        solution = np.zeros(self.space.size)
        solution[self.fixed] = values
        if self._solver:
            lifted = self._along_rim(solution)
            solution[self._free] = self._solver((-lifted if load is None else load - lifted)[self._free])
        return solution

    def reactions(self, solution: Floats) -> Floats:
        """∫ κ ∇u·∇φᵢ, for fixed i, and 0 elsewhere. For a harmonic u that is ∮ κ ∂u/∂n φᵢ."""
        return self._along_rim(solution) * ~self._free

    def _coarse_space(self) -> csr_array | None:
        if not (isinstance(space := self.space, LagrangeSpace) and (space.dim, space.order) == (3, 2)):
            return None
        vertices = self._free[: space.hats.shape[1]]
        return space.hats[self._free][:, vertices] if vertices.any() else None

    def _along_rim(self, function: Floats) -> Floats:
        dofs = self.space.dofs[self._rim]
        products = np.einsum("cij,cj->ci", self._rim_stiffness, function[dofs])
        return np.bincount(dofs.ravel(), products.ravel(), self.space.size).astype(float)
