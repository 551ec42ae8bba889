"""Laplace's equation with linear elements, solved again and again on one mesh as its vertices move."""

import numpy as np
import skfem
from skfem.models.poisson import laplace

from fem_flow.core.arrays import Floats, Ints
from fem_flow.fem.assembly import Pattern
from fem_flow.fem.solver import Cholesky
from fem_flow.geometry.mesh import Mesh
from fem_flow.geometry.topology import Topology


class MovingLaplacian:
    """Keeps the pattern and the symbolic factorisation for one topology and one set of `fixed` vertices."""

    def __init__(self, topology: Topology, fixed: Ints) -> None:
        self._free = np.ones(topology.cells.max() + 1, bool)
        self._free[fixed] = False
        self._pattern = Pattern(np.where(self._free, self._free.cumsum() - 1, -1)[topology.cells])
        self._factor: Cholesky | None = None

    def solve(self, mesh: Mesh, values: Floats, load: Floats | None = None) -> Floats:
        """The u that equals `values` at the fixed vertices, with ∫ ∇u·∇φᵢ = loadᵢ at the others.

        `values` has a row for every vertex, and may have several columns.
        """
        solution = np.array(values, dtype=np.float64).reshape(len(values), -1)
        if not self._free.any():
            return solution.reshape(values.shape)
        element = skfem.ElementTriP1() if mesh.dim == 2 else skfem.ElementTetP1()
        midpoint_rule = np.full((mesh.dim, 1), 1 / (mesh.dim + 1)), np.array([1 / 2 if mesh.dim == 2 else 1 / 6])
        basis = skfem.CellBasis(mesh.to_skfem(), element, quadrature=midpoint_rule, disable_doflocs=True)
        stiffness = np.ascontiguousarray(laplace.elemental(basis).tolocal())
        matrix = self._pattern.matrix(stiffness)
        if self._factor is None:
            self._factor = Cholesky(matrix)
        else:
            self._factor.refactor(matrix.data)
        solution[self._free] = 0
        for column in solution.T:
            lifted = self._pattern.vector(np.einsum("cij,cj->ci", stiffness, column[mesh.cells]))
            column[self._free] = self._factor(-lifted if load is None else load[self._free] - lifted)
        return solution.reshape(values.shape)
