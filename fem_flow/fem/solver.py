"""The one place that chooses a sparse solver, for symmetric positive definite systems."""

import cvxopt
import numpy as np
from cvxopt import cholmod
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from fem_flow.core.arrays import Floats
from fem_flow.core.errors import ConvergenceError

MAX_ITERATIONS = 400  # by then, factoring the whole matrix would have been cheaper
# A large solid's elasticity, which has such rows, factors twice as fast by nested dissection as by minimum degree.
MANY_ENTRIES, LONG_ROWS = 2_000_000, 30


class Cholesky:
    """CHOLMOD's factored matrix. Call it on a right-hand side, or on columns of them, to solve."""

    def __init__(self, matrix: sparse.sparray | sparse.spmatrix) -> None:
        matrix = sparse.csr_array(matrix)
        matrix.sum_duplicates()
        rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        # The upper triangle by rows is the lower one by columns, which is how cvxopt stores it.
        self._upper = np.flatnonzero(matrix.indices >= rows)
        indices = (cvxopt.matrix(index[self._upper].astype(np.int64)) for index in (matrix.indices, rows))
        self._matrix = cvxopt.spmatrix(1.0, *indices, matrix.shape)
        is_large_solid = matrix.nnz > max(MANY_ENTRIES, LONG_ROWS * matrix.shape[0])
        self._factor = cholmod.symbolic(self._matrix, **({"p": _dissection(matrix)} if is_large_solid else {}))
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


def _dissection(matrix: sparse.csr_array) -> cvxopt.matrix:
    """METIS's order of the unknowns. cvxopt's CHOLMOD is built without it."""
    from pymetis import CSRAdjacency, nested_dissection

    upper = sparse.triu(sparse.csr_array((np.ones(matrix.nnz, bool), matrix.indices, matrix.indptr)), 1)
    graph = sparse.csr_array(upper + upper.T)  # METIS crashes on a loop, or on an edge that goes one way
    order = nested_dissection(CSRAdjacency(graph.indptr.astype(np.int64), graph.indices.astype(np.int64)))[0]
    return cvxopt.matrix(np.asarray(order).tolist())


class TwoLevel:
    """Conjugate gradients, deflated by the columns of `coarse`. Their equations hold to round-off at any tolerance.

    Where slivers keep it from converging, it factors the whole matrix, which gives the same solution.
    """

    def __init__(self, matrix: sparse.csr_array, coarse: sparse.csr_array, tolerance: float) -> None:
        self._matrix, self._coarse, self._tolerance = matrix, coarse, tolerance
        self._last = np.zeros(matrix.shape[0])
        self._whole: Cholesky | None = None
        self.refactor(matrix.data)

    def refactor(self, entries: Floats) -> None:
        self._matrix.data = entries
        if self._whole:
            self._whole.refactor(entries)
        else:
            self._coupling = (self._coarse.T @ self._matrix).tocsr()
            self._factor = Cholesky(self._coupling @ self._coarse)

    def __call__(self, load: Floats) -> Floats:
        if not self._whole:
            matrix, diagonal = self._matrix, self._matrix.diagonal()
            smoother = LinearOperator(matrix.shape, lambda r: self._corrected(r / diagonal, r), dtype=np.float64)
            start = self._corrected(self._last, load)
            self._last, failed = cg(matrix, load, start, rtol=self._tolerance, maxiter=MAX_ITERATIONS, M=smoother)
            if not failed:
                return self._corrected(self._last, load)
            self._whole = Cholesky(matrix)
        return self._whole(load)

    def _corrected(self, guess: Floats, load: Floats) -> Floats:
        return guess + self._coarse @ self._factor(load @ self._coarse - self._coupling @ guess)
