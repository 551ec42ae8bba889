"""The one place that chooses a sparse solver: CHOLMOD, for symmetric positive definite systems."""

import cvxopt
import numpy as np
from cvxopt import cholmod
from scipy import sparse

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError


class Cholesky:
    """A factored matrix. Call it on a right-hand side, or on columns of them, to solve."""

    def __init__(self, matrix: sparse.sparray | sparse.spmatrix) -> None:
        matrix = sparse.csr_array(matrix)
        matrix.sum_duplicates()
        rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        # The upper triangle by rows is the lower one by columns, which is how cvxopt stores it.
        self._upper = np.flatnonzero(matrix.indices >= rows)
        indices = (cvxopt.matrix(index[self._upper].astype(np.int64)) for index in (matrix.indices, rows))
        self._matrix = cvxopt.spmatrix(1.0, *indices, matrix.shape)
        self._factor = cholmod.symbolic(self._matrix)
        self.refactor(matrix.data)

    def refactor(self, entries: Floats) -> None:
        """Factor another matrix of the same pattern, given by the `data` of its canonical CSR form."""
        self._matrix.V = cvxopt.matrix(entries[self._upper])
        try:
            cholmod.numeric(self._matrix, self._factor)
        except ArithmeticError as error:
            raise ConvergenceError("A stiffness matrix is singular to round-off: the mesh has flat cells.") from error

    def __call__(self, load: Floats) -> Floats:
        solution = cvxopt.matrix(np.asarray(load, dtype=np.float64))
        cholmod.solve(self._factor, solution)
        return np.array(solution).reshape(load.shape)
