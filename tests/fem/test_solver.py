import numpy as np
import skfem
from scipy import sparse
from skfem.models import laplace, mass

from fem_flow.fem import solver


def test_a_large_solid_is_ordered_by_dissection_and_solved_alike(monkeypatch):
    basis = skfem.Basis(skfem.MeshTet().refined(3), skfem.ElementTetP1())
    matrix = sparse.kron(laplace.assemble(basis) + mass.assemble(basis), np.eye(3) + 0.1, "csr")
    orders, dissection = [], solver._dissection
    monkeypatch.setattr(solver, "MANY_ENTRIES", 0)
    monkeypatch.setattr(solver, "_dissection", lambda matrix: orders.append(dissection(matrix)) or orders[0])
    solution = np.random.default_rng(0).normal(size=matrix.shape[0])
    np.testing.assert_allclose(solver.Cholesky(matrix)(matrix @ solution), solution, atol=1e-10)
    assert sorted(orders[0]) == list(range(len(solution))) != list(orders[0])
