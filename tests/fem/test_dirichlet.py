import pickle

import meshio
import numpy as np
import pytest
import skfem
from skfem.models.poisson import laplace

import fem_flow as ff
from fem_flow.core.errors import InputError, OutsideError, ShapeError

CASES = [(2, 1), (2, 2), (2, 3), (3, 1), (3, 2)]


def grid(dim, cells, jitter=0.2):
    """The unit square or cube, with its vertices shuffled and the inner ones displaced."""
    rng = np.random.default_rng(cells)
    kind = skfem.MeshTri if dim == 2 else skfem.MeshTet
    mesh = kind.init_tensor(*[np.linspace(0, 1, cells + 1)] * dim)
    points = mesh.p.copy()
    points[:, mesh.interior_nodes()] += rng.uniform(-jitter, jitter, (dim, len(mesh.interior_nodes()))) / cells
    order = rng.permutation(points.shape[1])
    return kind(np.ascontiguousarray(points[:, order]), np.argsort(order)[mesh.t])


def wave(points):
    return np.exp(points[:, 0]) * np.sin(points[:, -1])


@pytest.mark.parametrize(("dim", "order"), CASES)
def test_a_harmonic_polynomial_and_its_derivatives_are_exact(dim, order):
    a = np.array([0.6 + 0.2j, 0.2 - 0.6j]) if dim == 2 else np.array([0.6, 0.8, 1j])  # a·a = 0
    h = ff.solve_dirichlet(grid(dim, 3), lambda p: ((p @ a + 1) ** order).real, order)
    x = np.random.default_rng(0).random((200, dim))
    z = x @ a + 1
    np.testing.assert_allclose(h(x), (z**order).real, atol=1e-12)
    np.testing.assert_allclose(h.gradient(x), (order * z[:, None] ** (order - 1) * a).real, atol=1e-11)
    hessian = order * (order - 1) * z[:, None, None] ** (order - 2) * np.outer(a, a)
    np.testing.assert_allclose(h.hessian(x), hessian.real, atol=1e-10)


@pytest.mark.parametrize(("dim", "order"), CASES)
def test_the_dofs_are_those_that_scikit_fem_finds_on_the_given_mesh(dim, order):
    mesh = grid(dim, 3)
    h = ff.solve_dirichlet(mesh, wave, order)
    basis = skfem.Basis(mesh, h.basis.elem)
    theirs = skfem.solve(*skfem.condense(laplace.assemble(basis), x=wave(basis.doflocs.T), D=basis.get_dofs()))
    np.testing.assert_allclose(h.dofs, theirs, atol=1e-12)
    x = np.random.default_rng(0).random((20, dim))
    np.testing.assert_allclose(h(x), h.basis.interpolator(np.array(h.dofs))(x.T), atol=1e-12)


@pytest.mark.parametrize(("dim", "order"), CASES)
def test_the_error_falls_at_the_order_plus_one(dim, order):
    x = np.random.default_rng(0).random((4000, dim))
    coarse, fine = (np.std(ff.solve_dirichlet(grid(dim, n, 0), wave, order)(x) - wave(x)) for n in (4, 8))
    assert np.log2(coarse / fine) == pytest.approx(order + 1, abs=0.15)
    assert fine < 3e-3 * 0.03 ** (order - 1)


@pytest.mark.parametrize(("dim", "order"), CASES)
def test_the_lifting_agrees_with_the_direct_solve(dim, order):
    def c(p):
        return wave(p) + (p * (1 - p)).prod(axis=1)

    def laplacian(p):
        return sum(-2 * np.delete(p * (1 - p), axis, axis=1).prod(axis=1) for axis in range(dim))

    mesh = grid(dim, 6, 0)
    direct = ff.solve_dirichlet(mesh, c, order).dofs
    np.testing.assert_allclose(ff.solve_dirichlet(mesh, c, order, "lifting").dofs, direct, atol=1e-12)
    np.testing.assert_allclose(ff.solve_dirichlet(mesh, c, order, "lifting", laplacian).dofs, direct, atol=2e-3)


@pytest.mark.parametrize("kind", ["meshio", "quads", "domain", "one cell", "far away"])
def test_each_kind_of_mesh_is_taken(kind):
    square, shift = grid(2, 4), np.array([5e5, 4e6]) * (kind == "far away")
    mesh = {
        "meshio": lambda: meshio.Mesh(np.pad(square.p.T, ((0, 0), (0, 1))), [("triangle", square.t.T)]),
        "quads": lambda: skfem.MeshQuad().refined(2),
        "domain": lambda: ff.Domain([(0, 0), (1, 0), (1, 1), (0, 1)]),
        "one cell": skfem.MeshTri.init_refdom,
        "far away": lambda: square.translated(shift),
    }[kind]()
    h = ff.solve_dirichlet(mesh, lambda p: (p - shift).prod(axis=1))
    x = np.array([[0.25, 0.5], [0, 0], [1, 0]])
    np.testing.assert_allclose(pickle.loads(pickle.dumps(h)).gradient(x + shift), x[:, ::-1], atol=1e-7)


def test_the_result_is_immutable_and_can_be_written(tmp_path):
    h = ff.solve_dirichlet(grid(2, 2), lambda p: p[:, 0])
    with pytest.raises(ValueError, match="read-only"):
        h.dofs[0] = 1
    h.to_meshio().write(tmp_path / "h.vtu")
    written = meshio.read(tmp_path / "h.vtu")
    np.testing.assert_allclose(written.point_data["h"], written.points[:, 0], atol=1e-14)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"order": 4}, "1, 2 or 3"),
        ({"order": 2.0}, "1, 2 or 3"),
        ({"method": "mixed"}, "'direct' or 'lifting'"),
        ({"laplacian": wave}, "Only the lifting"),
        ({"c": lambda p: p[0]}, "one point a row"),
        ({"c": lambda p: p @ [1, 1j]}, "complex"),
        ({"c": lambda p: np.where(p[:, 0] > 0.9, np.nan, 0)}, "c is NaN at"),
        ({"c": 3}, "must be a function"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        ff.solve_dirichlet(grid(2, 2), **{"c": wave} | arguments)


def test_flat_cells_and_outside_points_are_refused():
    with pytest.raises(ShapeError, match="flat"):
        ff.solve_dirichlet(skfem.MeshTri(np.array([[0.0, 1, 2], [0, 0, 0]]), np.array([[0], [1], [2]])), wave)
    with pytest.raises(OutsideError, match="Point 1"):
        ff.solve_dirichlet(grid(2, 2), wave)([[0.5, 0.5], [1.5, 0.5]])
