import pickle
from functools import cache

import meshio
import numpy as np
import pytest
import shapely
import skfem
from motions import ELL, SQUARE, circle, in_ball, sphere, swirl, turned, turning_ellipsoid

import fem_flow as ff
from fem_flow.core.errors import InputError, OutsideError
from fem_flow.core.user_functions import central_differences


@cache
def turning(dim, order):
    return ff.potential_map(ff.DomainPath.from_boundary(turning_ellipsoid(dim)[0], 8, 300), order=order)


@cache
def swirled(order=2):
    return ff.potential_map(ff.DomainPath.from_boundary(swirl, 16, 400), order=order)


@pytest.mark.parametrize(("dim", "order", "limit"), [(2, 2, 1e-4), (2, 3, 1e-4), (3, 2, 2e-2)])
@pytest.mark.parametrize("t", [0, 0.3, 1])
def test_a_turning_ellipsoid_follows_the_closed_form(dim, order, limit, t):
    _, axes, matrix = turning_ellipsoid(dim)
    g, x = turning(dim, order), in_ball(dim) * axes
    assert abs(g(x, t) - x @ matrix(t).T).max() < limit
    assert np.median(abs(g.jacobian(x, t) - matrix(t))) < limit


def test_order_three_is_of_fourth_order_in_time_and_order_two_is_exact_under_a_pure_strain():
    """There h is quadratic, so there is no error in space, and the fluid moves with the mesh."""
    x, errors = in_ball(2), []
    for steps in (8, 16):
        path = ff.DomainPath.from_boundary(lambda t: SQUARE * np.exp(np.sin(t) * np.array([0.4, -0.4])), steps, 50)
        exact = x * np.exp(np.sin(1) * np.array([0.4, -0.4]))
        errors.append(abs(ff.potential_map(path, order=3)(x) - exact).max())
        assert abs(ff.potential_map(path)(x) - exact).max() < 1e-12
    assert np.log2(errors[0] / errors[1]) > 3.7
    assert errors[1] < 1e-7


def test_a_pure_strain_attains_bound_three():
    path = ff.DomainPath.from_boundary(lambda t: SQUARE * np.exp([t / 2, -t / 2]), 16, 50)
    report = ff.potential_map(path, order=2).regularity
    figures = [report.stretch, report.inverse_stretch, report.gronwall, report.paper_bound]
    np.testing.assert_allclose(figures, np.exp(0.5), rtol=1e-4)


def test_a_turning_ellipse_stays_under_bound_three():
    report, stretch = turning(2, 2).regularity, np.linalg.norm(turning_ellipsoid(2)[2](1), 2)
    np.testing.assert_allclose(report.det_range, 1, atol=1e-9)
    assert report.stretch == pytest.approx(stretch, rel=5e-3)
    assert report.gradient_norm == pytest.approx(0.8 * 1.25 / 3.25, rel=0.01)
    assert max(report.stretch, report.inverse_stretch) <= report.gronwall <= 1.001 * report.paper_bound
    assert turning(2, 2).lipschitz is None


def test_a_remeshed_flow_is_consistent_with_its_jacobian_its_inverse_and_order_one():
    g, x = swirled(), in_ball(2) * [1.5, 0.5]
    assert len(g.path.inner_segments) > 1
    assert np.median(abs(g.jacobian(x) - central_differences(g, x, 1e-7))) < 1e-7
    assert np.quantile(abs(np.linalg.det(g.jacobian(x)) - 1), 0.99) < 1e-10
    assert np.median(abs(g.inverse(g(x)) - x)) < 1e-13
    assert np.median(abs(g(x) - ff.potential_map(g.path, order=1)(x))) < 1e-2
    assert g.domain.contains(g(swirl(0))).all()


@pytest.mark.parametrize("order", [1, 2, 3])
def test_trajectories_are_the_stops_at_each_time(order):
    g, x = swirled(order), in_ball(2, 20) * [1.5, 0.5]
    np.testing.assert_allclose(list(g.trajectories(x)), [g(x, t) for t in g.path.times], atol=1e-10)


def test_a_hole_that_swells_drives_the_radial_flow():
    """With a hole the stream function is many-valued. Here r² grows by the same amount everywhere."""
    rings = circle(200)
    path = ff.DomainPath.from_boundary(
        lambda t: shapely.Polygon(rings * (4 + t) ** 0.5, [rings * (1 + t) ** 0.5]), 4, 300
    )
    x = 1.5 * circle(17)
    np.testing.assert_allclose(ff.potential_map(path, order=2)(x), x * (3.25 / 2.25) ** 0.5, atol=2e-3)


def test_a_jerky_motion_gives_a_map_onto_its_end():
    path = ff.DomainPath.from_boundary(lambda t: turned(ELL, 0.2 * (t > 0.5)) + np.array([9 * min(t, 0.25), 0]), 4, 200)
    g, x = ff.potential_map(path, order=2), in_ball(2) / 3 - 0.5
    assert np.median(abs(g(x) - ff.potential_map(path, order=1)(x))) < 5e-3
    assert np.median(abs(g.inverse(g(x)) - x)) < 1e-4


@pytest.mark.parametrize("order", [2, 3])
def test_saving_and_pickling_give_the_same_points(tmp_path, order):
    g, x = swirled(order), in_ball(2) * [1.5, 0.5]
    g.save(tmp_path / "g.npz")
    for copy in (ff.load_map(tmp_path / "g.npz"), pickle.loads(pickle.dumps(g))):
        np.testing.assert_array_equal(copy(x, 0.7), g(x, 0.7))
    assert g(np.empty((0, 2))).shape == (0, 2)


def test_refusals_name_their_cause():
    with pytest.raises(OutsideError, match="1 of 3 points"):
        turning(2, 2)([[0, 0], [5, 5], [0, 0.1]])
    with pytest.raises(OutsideError, match="1 of 1 points"):
        turning(2, 2).jacobian([[np.nan, 0]])
    with pytest.raises(InputError, match="from 0 to 1"):
        turning(2, 2)([[0, 0]], t=1.5)
    with pytest.raises(InputError, match="1 or 2 on tetrahedra"):
        ff.potential_map(turning(3, 2).path, order=3)
    with pytest.raises(InputError, match="smooth in time"):
        ff.potential_map(ff.Domain(SQUARE), cells=50, order=3)


@pytest.mark.parametrize(("order", "limit"), [(1, 0.1), (2, 1e-3)])
def test_a_solid_is_followed_across_new_meshes(order, limit):
    (vertices, faces), rates, x = sphere(), np.array([1.2, -0.2, -1.0]), in_ball(3)
    path = ff.DomainPath.from_boundary(lambda t: (vertices * np.exp(t * rates), faces), 12, 300)
    g = ff.potential_map(path, order=order)
    assert len(path.inner_segments) > 1
    assert np.median(np.linalg.norm(g(x) - x * np.exp(rates), axis=1)) < limit
    np.testing.assert_allclose(g.inverse(g(x)), x, atol=1e-4)


@pytest.mark.parametrize(("dim", "order"), [(2, 1), (2, 2), (2, 3), (3, 2)])
def test_the_velocity_and_the_potential_are_those_of_the_closed_form(dim, order):
    _, axes, matrix = turning_ellipsoid(dim)
    g, t, limit = turning(dim, order), 0.5, 0.05 if order == 1 else 0.01
    x = (in_ball(dim) * axes) @ matrix(t).T
    gradient = (matrix(t + 1e-6) - matrix(t - 1e-6)) / 2e-6 @ np.linalg.inv(matrix(t))
    h = g.potential(t)
    assert np.sqrt(np.mean((g.velocity(x, t) - x @ gradient.T) ** 2)) < limit
    assert np.sqrt(np.mean((h.gradient(x) - x @ gradient.T) ** 2)) < limit
    assert np.std(h(x) - np.einsum("na,ab,nb->n", x, gradient, x) / 2) < limit / 5
    assert h.mesh.volume == pytest.approx(g.domain.volume)


def test_arrays_of_any_leading_shape_go_through():
    g, x = turning(2, 2), in_ball(2, 24).reshape(2, 3, 4, 2)
    for call in (g, g.inverse, g.jacobian, lambda p: g.velocity(p, 0.2), g.potential(0.2)):
        flat = call(x.reshape(-1, 2))
        np.testing.assert_array_equal(call(x), flat.reshape(2, 3, 4, *flat.shape[1:]))
    with pytest.raises(InputError, match="shape"):
        g(np.zeros((2, 3, 3)))


@pytest.mark.parametrize("kind", ["triangles", "quadrilaterals", "meshio", "tetrahedra"])
def test_a_moving_mesh_stands_for_its_boundary(kind):
    cells = {"quadrilaterals": skfem.MeshQuad, "tetrahedra": skfem.MeshTet}.get(kind, skfem.MeshTri)
    rest = cells.init_tensor(*[np.linspace(0, 1, 5)] * (3 if kind == "tetrahedra" else 2))
    rest = rest.remove_elements(rest.elements_satisfying(lambda p: (abs(p - 0.5) < 0.25).all(axis=0)))
    rates = np.array([0.3, -0.3, 0])[: rest.dim()]

    def moving(t):
        mesh = rest.scaled(np.exp(t * rates))
        return meshio.Mesh(np.pad(mesh.p.T, ((0, 0), (0, 1))), [("triangle", mesh.t.T)]) if kind == "meshio" else mesh

    g = ff.potential_map(ff.DomainPath.from_boundary(moving, 4, 100))
    x = ff.sample(g.reference, 50, rng=0)
    assert g.domain.holes == 1
    np.testing.assert_allclose(g(x), x * np.exp(rates), atol=1e-4)
