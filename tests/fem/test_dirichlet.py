import pickle

import meshio
import numpy as np
import pytest
import skfem
from skfem.models.poisson import laplace

import fem_flow as ff
from fem_flow.core.errors import InputError, OutsideError, ShapeError
from fem_flow.fem import forms
from fem_flow.fem.assembly import Pattern
from fem_flow.fem.lagrange import LagrangeSpace
from fem_flow.geometry.mesh.mesh import Mesh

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


def harmonic(p):
    return np.exp(p[:, 0]) * np.cos(p[:, 1])


def harmonic_gradient(p):
    return np.exp(p[:, :1]) * np.stack([np.cos(p[:, 1]), -np.sin(p[:, 1]), 0 * p[:, 0]], axis=1)[:, : p.shape[1]]


def test_a_curved_basis_keeps_its_curvature():
    """The data are right on the circle alone, so straight edges would leave an error of second order."""
    x, errors = np.array([[0.0, 0.0], [0.5, 0.3], [0.6, -0.79]]), []
    for level in (3, 4):
        mesh = skfem.MeshTri2.init_circle(level)
        h = ff.solve_dirichlet(basis := skfem.Basis(mesh, skfem.ElementTriP2()), lambda p: p[:, 0] ** 2)
        errors.append(abs(h(x) - (1 + x[:, 0] ** 2 - x[:, 1] ** 2) / 2).max())
        assert h.basis is basis
        np.testing.assert_array_equal(ff.solve_dirichlet(mesh, lambda p: p[:, 0] ** 2).dofs, h.dofs)
    assert np.log2(errors[0] / errors[1]) > 2.7
    assert errors[1] < 2e-5
    np.testing.assert_allclose(h.hessian(x[:2]), [np.diag([1, -1])] * 2, atol=1e-3)
    with pytest.raises(ff.OutsideError):
        h([0.6, -0.81])


@pytest.mark.parametrize(
    ("mesh", "element"),
    [
        (skfem.MeshQuad(), skfem.ElementQuad2()),
        (skfem.MeshHex(), skfem.ElementHex2()),
        (skfem.MeshTet(), skfem.ElementTetP2()),
    ],
)
def test_a_basis_takes_values_at_its_degrees_of_freedom(mesh, element):
    basis = skfem.Basis(mesh.refined(2), element)
    values, x = harmonic(basis.doflocs.T), np.random.default_rng(0).random((50, mesh.dim()))
    for data in (values, values[basis.get_dofs().flatten()]):
        h = ff.solve_dirichlet(basis, data)
        np.testing.assert_allclose(h(x), harmonic(x), atol=2e-3)
        np.testing.assert_allclose(h.gradient(x), harmonic_gradient(x), atol=0.06)
    written = h.to_meshio()
    np.testing.assert_allclose(written.point_data["h"], harmonic(written.points), atol=2e-3)
    with pytest.raises(ff.InputError, match="degrees of freedom"):
        ff.solve_dirichlet(basis, values[:-1])
    with pytest.raises(ff.InputError, match="scalar Lagrange"):
        ff.solve_dirichlet(skfem.Basis(mesh, skfem.ElementVector(element)), harmonic)


@pytest.mark.parametrize(
    "mesh", [skfem.MeshTri().refined(4), skfem.MeshTet().refined(2), skfem.MeshTri2.init_circle(3)]
)
def test_the_neumann_problem_gives_the_harmonic_function_less_its_mean(mesh):
    h = ff.solve_neumann(mesh, lambda p, normals: (harmonic_gradient(p) * normals).sum(axis=1))
    x = 0.7 * np.random.default_rng(0).random((50, mesh.dim()))
    mean = 1 if isinstance(mesh, skfem.MeshTri2) else (np.e - 1) * np.sin(1)
    np.testing.assert_allclose(h(x), harmonic(x) - mean, atol=2e-3)
    with pytest.raises(ff.InputError, match="Subtract its mean"):
        ff.solve_neumann(mesh, lambda p, normals: 1)


def test_every_mesh_is_in_the_users_coordinates():
    domain = ff.Domain([(10, 5), (14, 5), (14, 6), (10, 6)])
    for mesh in (domain.mesh(500), ff.elastic_map(domain, 200).mesh, ff.potential_map(domain, 200).mesh):
        np.testing.assert_allclose([mesh.points.min(axis=0), mesh.points.max(axis=0)], domain.bounds)
        assert ff.solve_dirichlet(mesh, lambda p: p[:, 0] * p[:, 1])([12, 5.5]) == pytest.approx(66)
    for h in (ff.solve_neumann(domain, lambda p, n: n[:, 0]), ff.solve_dirichlet(domain, lambda p: p[:, 0] - 12)):
        assert h([13, 5.5]) == pytest.approx(1)
    assert not hasattr(domain, "frame")
    ground = ff.Domain([(0, 40), (10, 40), (10, 60), (0, 60)], geographic=True)
    assert ground.mesh().volume == pytest.approx(ground.volume)
    by_mesh, by_domain = (ff.solve_dirichlet(each, lambda p: p[:, 0] ** 2)([5, 50]) for each in (ground.mesh(), ground))
    assert by_mesh == by_domain


@pytest.mark.parametrize(("dim", "order"), [(2, 1), (2, 2), (2, 3), (3, 1), (3, 2)])
def test_the_fast_assembly_is_that_of_the_form(dim, order):
    grid = (skfem.MeshTri() if dim == 2 else skfem.MeshTet()).refined(1)
    mesh = Mesh.from_cells(grid.p.T + 0.1 * np.random.default_rng(0).random(grid.p.T.shape), grid.t.T)
    space = LagrangeSpace(mesh.topology, order)
    ours, theirs = Pattern(space.dofs).matrix(space.stiffness(mesh)), forms.laplace.assemble(space.basis(mesh))
    np.testing.assert_allclose(ours.toarray(), theirs.toarray(), atol=1e-12)
